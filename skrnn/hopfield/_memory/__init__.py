"""The parts of HopfieldMemory: learning rules, and the binary and dense networks."""
