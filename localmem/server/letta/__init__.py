"""Letta's API."""
