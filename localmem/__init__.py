"""An offline agent that remembers, on open GGUF models with grammar-constrained calls."""
