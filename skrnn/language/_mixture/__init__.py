"""The parts of InterpolatedLanguageModel: checks on its members, and their mixture."""
