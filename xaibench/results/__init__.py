"""Stored rows, summaries and tables, for the runner and the board alike."""
