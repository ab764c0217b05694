"""The MemGPT agent: a step loop over a context window and memory functions."""
