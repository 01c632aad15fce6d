"""Plain `nn.Module`s, one to a file, with no I/O."""
