"""Watches a live camera: the stream, its segments on disk, and the messages that go out."""
