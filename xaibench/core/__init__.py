"""Clusters, Space, Problem and Ranking."""
