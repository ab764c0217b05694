"""Moving whole agents: localmem's own export, and Letta's agent files."""
