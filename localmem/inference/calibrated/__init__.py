"""Calls from a small model whose habits have been measured: it proposes, the conversation checks."""
