"""The parts of `skrnn.io.arpa`: fields and numbers, read and written a block at a time."""
