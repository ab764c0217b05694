"""The page, and the routes that only it uses."""
