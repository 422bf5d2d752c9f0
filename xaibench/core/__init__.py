"""Clusters, models and keys, and the three public types: Space, Problem and Ranking."""
