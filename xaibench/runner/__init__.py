"""Runs methods in worker processes, cell by cell. ``run.py`` is the place to start reading."""
