"""What `localmem bench` runs: suites of cases, their scoring, and the leaderboard."""
