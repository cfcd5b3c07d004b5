"""The parts of NGramLanguageModel: counts, smoothing, and the back-off table."""
