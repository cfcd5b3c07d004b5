"""The parts of HopfieldJobShopScheduler: the problem, its network, and local search."""
