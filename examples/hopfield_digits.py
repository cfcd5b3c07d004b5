"""Store handwritten digits, and restore them from noisy and from half-hidden copies."""

import argparse

import numpy as np
from sklearn.datasets import load_digits

from skrnn.hopfield import HopfieldMemory


def show(title, images):
    """Print 8 x 8 images side by side, with ? for a hidden pixel."""
    print(f"\n{title}")
    for rows in images.reshape(-1, 8, 8).transpose(1, 0, 2):
        shades = (
            "".join("?" if np.isnan(x) else " .:+#"[round(x / 4)] for x in row) for row in rows
        )
        print("  ".join(shades))


def report(title, recalled, stored):
    exact = np.all(recalled == stored, axis=1).sum()
    show(f"{title}: {exact} of {len(stored)} exact", recalled[:10])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="store fewer grey digits")
    grey = load_digits().data[: 200 if parser.parse_args().quick else None]
    rng = np.random.default_rng(0)

    digits = np.where(grey[:10] > 8, 16.0, 0.0)
    memory = HopfieldMemory(random_state=0).fit(digits)
    noisy = np.where(rng.random(digits.shape) < 0.1, 16 - digits, digits)
    show("Ten black-and-white digits, with a tenth of their pixels flipped", noisy)
    report("Restored", memory.predict(noisy), digits)

    # 64 units cannot hold hundreds of patterns in their weights, but the dense network can.
    memory = HopfieldMemory(rule="dense").fit(grey)
    top_half = np.arange(64) < 32
    hidden = np.where(top_half, grey, np.nan)
    show(f"Ten of {len(grey)} grey digits, with their lower halves hidden", hidden[:10])
    report("Completed", memory.recall(hidden, known=top_half), grey)


if __name__ == "__main__":
    main()
