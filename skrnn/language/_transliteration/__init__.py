"""The parts of Transliterator: alignment and beam search."""
