"""`localmem serve`: three ways in, over the same events as the terminal."""
