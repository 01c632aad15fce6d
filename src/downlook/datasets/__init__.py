"""Readers of labelled data. Each checks what it reads, and names the file or row that is at fault."""
