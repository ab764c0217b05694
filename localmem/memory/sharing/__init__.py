"""Blocks that the user shares between agents: the pool that holds them, and each agent's mirror of it."""
