"""Trees and networks as arrays, and the exact first flip along their rays."""
