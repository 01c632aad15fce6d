"""`train` and `evaluate`: one loop for every method."""
