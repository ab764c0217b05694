"""What an agent remembers: the durable record, and search over it. Knows no language model."""
