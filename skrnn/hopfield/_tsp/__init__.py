"""The parts of HopfieldTSPSolver: distances, routes, the networks, and local search."""
