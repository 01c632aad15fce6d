"""The trainable methods: each one's settings, network and training step, and the folder that it is saved in."""
