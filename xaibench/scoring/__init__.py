"""Measures of an answer's accuracy and stability."""
