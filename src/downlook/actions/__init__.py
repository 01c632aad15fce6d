"""From tracks to tubes, scores and events."""
