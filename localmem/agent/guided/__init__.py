"""Guided memory: recall before the reply and review after it, for models that cannot manage their own."""
