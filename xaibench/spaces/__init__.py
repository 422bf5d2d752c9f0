"""The families of generated models, each with exact truth."""
