"""Leaderboard entries, their verification and the site."""
