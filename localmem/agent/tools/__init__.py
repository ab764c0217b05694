"""What an agent can do besides remembering. All of it is functions, under one grammar and in one loop."""
