"""The command that watches a live camera."""
