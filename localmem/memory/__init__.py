"""What an agent remembers: the durable record, and search over it. Knows no language model."""

import os

# Read when LanceDB's Rust library is imported, by whichever module comes first.
os.environ.setdefault("LANCEDB_LOG", "off")
