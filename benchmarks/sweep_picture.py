"""Draw docs/sweep.png from the sweep's tables in docs/benchmarks.md, so that the two agree."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot

DOCS = Path(__file__).parents[1] / "docs"
PANELS = [
    "Defaults, against TF-IDF with\nlogistic or ridge regression",
    "With MiniLM, against\nlogistic regression on MiniLM",
    "The tagger, against CRFsuite",
]


def leads(table: str) -> dict[str, list[float]]:
    """For each data set, skrnn's score minus the peer's in each cell that has both."""
    found: dict[str, list[float]] = {}
    name = ""
    for line in table.splitlines()[2:]:
        data, _, ours, peer, *_ = (cell.strip() for cell in line.strip("|").split("|"))
        name = data or name
        if peer:
            scores = [float(cell.split("/")[0]) for cell in (ours, peer)]
            found.setdefault(name, []).append(scores[0] - scores[1])
    return found


def main() -> None:
    page = (DOCS / "benchmarks.md").read_text("utf-8")
    section = page.split("## Few, skewed and noisy labels")[1].split("\n## ")[0]
    tables = [leads(block) for block in section.split("\n\n") if block.startswith("|")]
    figure, axes = pyplot.subplot_mosaic("ab\nac", figsize=(9, 3.8), sharex=True, layout="tight")
    for ax, title, table in zip(axes.values(), PANELS, tables, strict=True):
        for row, cells in enumerate(table.values()):
            colours = np.where(np.array(cells) < 0, "#d55e00", "#0072b2")
            ax.scatter(cells, [row] * len(cells), c=colours, alpha=0.75, linewidths=0)
        ax.axvline(0, color="grey", linewidth=1, zorder=0)
        ax.set_yticks(range(len(table)), table)
        ax.set_ylim(len(table) - 0.5, -0.5)
        ax.set_title(title, fontsize="medium")
        ax.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(
        "skrnn's lead, in points. Each dot is one kind of few, skewed or noisy labels.",
        fontsize="medium",
    )
    figure.savefig(DOCS / "sweep.png", dpi=110)


if __name__ == "__main__":
    main()
