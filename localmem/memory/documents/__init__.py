"""The user's files: finding them, reading them into sections, and keeping those in the record."""
