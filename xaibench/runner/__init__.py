"""Suites, cells, workers and results."""
