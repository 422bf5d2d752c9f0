"""The built-in methods. Each sees only its Problem."""
