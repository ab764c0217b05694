"""Runs a GGUF model under a grammar."""
