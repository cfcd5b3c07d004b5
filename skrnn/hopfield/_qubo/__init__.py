"""The parts of minimize_qubo: the network, its two algorithms, and the search that runs them."""
