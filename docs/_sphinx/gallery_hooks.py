"""How Sphinx-Gallery orders the examples, runs them and finds their pictures."""

import os
import shutil
from pathlib import Path
from typing import Any

from sphinx_gallery.scrapers import figure_rst

FIRST = [
    "demo",
    "review_table",
    "emotions",
    "few_labels",
    "sms_search",
    "sentiment_three_ways",
    "annotated_text",
    "parts_of_speech",
    "opinion_spans",
    "forecasting",
    "language_",
    "hopfield_",
]
"""The beginnings of file names, in the gallery's order. Any other example comes last."""


def position(file: str) -> tuple[int, str]:
    name = Path(file).name
    return next((i for i, start in enumerate(FIRST) if name.startswith(start)), len(FIRST)), name


def arguments(settings: dict[str, Any], script: dict[str, Any]) -> list[str]:
    return ["--quick"] if os.environ.get("EXAMPLES") == "quick" else []


def saved_picture(block: Any, script: dict[str, Any], settings: dict[str, Any]) -> str:
    """An example saves its picture under its own name, in the folder in which it is run."""
    picture = Path(script["src_file"]).with_suffix(".png")
    if not picture.exists():
        return ""
    shown = shutil.move(picture, next(script["image_path_iterator"]))
    return figure_rst([shown], settings["src_dir"], picture.stem.replace("_", " "))
