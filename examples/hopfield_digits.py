"""
Restoring digits from a Hopfield memory
=======================================

Store handwritten digits, and restore them from noisy and from half-hidden copies.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

from skrnn import HopfieldMemory
from skrnn.plot import plot_recall


def show(ax, title, images):
    """Draw ten 8 x 8 images side by side. A hidden pixel is NaN, and shows the background."""
    ax.imshow(np.hstack(images[:10].reshape(-1, 8, 8)), "gray_r", vmin=0, vmax=16)
    ax.set(title=title, xticks=[], yticks=[], facecolor="lightsteelblue")


def report(ax, title, recalled, stored):
    title += f": {np.all(recalled == stored, axis=1).sum()} of {len(stored)} exact"
    print(title)
    show(ax, title, recalled)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="store fewer grey digits")
    grey = load_digits().data[: 200 if parser.parse_args().quick else None]
    rng = np.random.default_rng(0)
    _, axes = plt.subplot_mosaic(
        "aa;bb;cd;ee;ff", figsize=(9, 8), width_ratios=[2, 1], layout="constrained"
    )

    digits = np.where(grey[:10] > 8, 16.0, 0.0)
    memory = HopfieldMemory(random_state=0).fit(digits)
    noisy = np.where(rng.random(digits.shape) < 0.1, 16 - digits, digits)
    show(axes["a"], "Ten black-and-white digits, with a tenth of their pixels flipped", noisy)
    report(axes["b"], "Restored", memory.predict(noisy), digits)
    plot_recall(memory.trajectory(noisy[3]), ax=[axes["c"], axes["d"]])

    # 64 units cannot hold hundreds of patterns in their weights, but the dense network can.
    memory = HopfieldMemory(rule="dense").fit(grey)
    top_half = np.arange(64) < 32
    hidden = np.where(top_half, grey, np.nan)
    show(axes["e"], f"Ten of {len(grey)} grey digits, with their lower halves hidden", hidden)
    report(axes["f"], "Completed", memory.recall(hidden, known=top_half), grey)
    plt.savefig("hopfield_digits.png", dpi=110)


if __name__ == "__main__":
    main()
