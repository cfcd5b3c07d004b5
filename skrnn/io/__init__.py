"""Readers and writers for the field's file formats. Every reader also takes gzipped files."""

__all__: list[str] = []
