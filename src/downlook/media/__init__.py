"""Timestamped frames in, video out."""
