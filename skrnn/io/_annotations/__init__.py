"""The parts of `read_annotations`."""
