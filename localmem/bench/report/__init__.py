"""The leaderboard as a terminal table, JSON, Markdown, a chart and a page."""
