"""The parts of RNNLanguageModel: the network, its objective, and windows for truncated BPTT."""
