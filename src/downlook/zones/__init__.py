"""Zones, lines and rules: the site file, and the stage that judges tracks against it."""
