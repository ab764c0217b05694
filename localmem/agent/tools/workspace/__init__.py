"""A folder that the agent can list, search, read, edit and run commands in."""
