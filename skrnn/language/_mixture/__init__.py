"""The parts of InterpolatedLanguageModel: what makes its members fit to be mixed."""
