"""Explanations of a user's own model."""
