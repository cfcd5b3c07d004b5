"""Hopfield networks: associative memory, and optimisation by minimising an energy."""

from skrnn.hopfield._tsp.penalty_networks import tsp_weights
from skrnn.hopfield.jobshop import HopfieldJobShopScheduler
from skrnn.hopfield.memory import HopfieldMemory, Trajectory
from skrnn.hopfield.qubo import minimize_qubo
from skrnn.hopfield.tsp import HopfieldTSPSolver

__all__ = [
    "HopfieldJobShopScheduler",
    "HopfieldMemory",
    "HopfieldTSPSolver",
    "Trajectory",
    "minimize_qubo",
    "tsp_weights",
]
