"""The model catalogue, downloads from the hub, and conversion to GGUF."""
