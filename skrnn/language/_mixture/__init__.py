"""The parts of InterpolatedLanguageModel: member checks, the mixture, and its weights."""
