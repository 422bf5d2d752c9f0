"""Generated and trained families, the suites, and spaces around a user's own model."""
