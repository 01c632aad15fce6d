"""Lenses, views and boxes. Everything is a ray: x and y run along the floor, z points down."""
