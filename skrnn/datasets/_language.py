"""Plain text, for language models."""

from skrnn.datasets._download import choose, fetch, fetch_lines
from skrnn.io._files import read_lines


def fetch_ptb(subset: str = "train") -> list[str]:
    """Penn Treebank sentences with a vocabulary of 10,000 (Mikolov et al., 2010).

    `subset` is "train" (42,068), "dev" (3,370) or "test" (3,761).
    """
    part = choose("subset", subset, {"train": "train", "dev": "valid", "test": "test"})
    return fetch_lines(f"ptb/ptb.{part}.txt")


def fetch_wikitext2(subset: str = "dev") -> list[str]:
    """Tokenised Wikipedia paragraphs and headings (Merity et al., 2016): "dev" or "test" only."""
    return fetch_lines(
        f"wikitext2/{choose('subset', subset, {'dev': 'valid', 'test': 'test'})}.txt"
    )


def fetch_tiny_shakespeare() -> str:
    """1,115,394 characters of Shakespeare's plays, as one string (compiled by Karpathy, 2015)."""
    return "".join(f"{line}\n" for _, line in read_lines(fetch("tinyshakespeare/input.txt")))


def fetch_transliterations() -> tuple[list[str], list[str]]:
    """14,919 Hindi words, and how people spelt each in Latin letters (Khapra et al., 2014).

    Words repeat, so split by word. The licence is CC BY-NC-SA 4.0.
    """
    lines = fetch_lines("translit_hi_en/crowd_transliterations.hi-en.txt")
    pairs = [line.split("\t") for line in lines]
    return [hindi for _, hindi in pairs], [latin for latin, _ in pairs]
