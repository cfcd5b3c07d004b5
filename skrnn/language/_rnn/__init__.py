"""The parts of RNNLanguageModel: the network, its cache, its objective, and windows for BPTT."""
