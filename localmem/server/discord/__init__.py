"""A Discord bot, with an agent for each user and place."""
