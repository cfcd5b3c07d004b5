"""Instances of the travelling salesman, job-shop and max-cut problems."""

from pathlib import Path, PurePosixPath

import numpy as np
from scipy import sparse

from skrnn._core.arrays import Array
from skrnn.datasets._download import choose, fetch, fetch_lines, registry
from skrnn.io import TSPLIBInstance, read_jobshop, read_tsplib

BEST_KNOWN_CUTS = {"G1": 11_624, "G11": 564, "G14": 3_064, "G22": 13_359}
BEST_KNOWN_CUTS |= {"G32": 1_410, "G39": 2_408, "G55": 10_299}


def _instance(folder: str, name: str) -> Path:
    paths = [PurePosixPath(path) for path in registry() if not path.endswith(".tour")]
    named = {path.stem: str(path) for path in paths if path.parent.name == folder}
    return fetch(choose("name", name, named))


def fetch_tsplib(name: str = "berlin52") -> TSPLIBInstance:
    """Load one of 19 problems from TSPLIB (Reinelt, 1991), as a `skrnn.io.TSPLIBInstance`.

    Parameters
    ----------
    name : str, default="berlin52"
        The name of the instance. An unknown name raises a `ValueError` that lists the valid ones.
    """
    return read_tsplib(_instance("tsplib", name))


def fetch_jobshop(name: str = "ft06") -> Array:
    """Load a job shop for `HopfieldJobShopScheduler`: integer rows of (job, machine, duration).

    Parameters
    ----------
    name : str, default="ft06"
        "ft06" or "ft10" (Fisher & Thompson, 1963), or "la01" to "la05" (Lawrence, 1984).
    """
    return read_jobshop(_instance("jobshop", name))


def fetch_gset(name: str = "G1") -> tuple[sparse.csr_array, int]:
    """Load a max-cut graph from Gset (Helmberg & Rendl, 1997), and its best known cut value.

    The result is ``(W, best_cut)``: a symmetric sparse array of edge weights, and the value listed
    by Microsoft's AOCoptimizer.jl. A 0/1 vector x gives a cut of value ``x @ W @ (1 - x)``. To
    maximise it, pass ``W - diags_array(W.sum(axis=1))`` to `minimize_qubo`.

    Parameters
    ----------
    name : {"G1", "G11", "G14", "G22", "G32", "G39", "G55"}, default="G1"
        The name of the graph. The graphs have 800 to 5,000 nodes.
    """
    best = choose("name", name, BEST_KNOWN_CUTS)
    header, *edges = fetch_lines(f"gset/{name}.txt")
    n_nodes = int(header.split()[0])
    i, j, weights = np.loadtxt(edges, np.int64, unpack=True)
    one_way = sparse.csr_array((weights.astype(float), (i - 1, j - 1)), shape=(n_nodes, n_nodes))
    return one_way + one_way.T, best
