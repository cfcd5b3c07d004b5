"""Plain text, for language models."""

from skrnn.datasets._download import choose, fetch, fetch_lines, subsets
from skrnn.io._files import read_lines


@subsets("train", "dev", "test")
def fetch_ptb(subset: str = "train") -> list[str]:
    """Load the Penn Treebank sentences, with a vocabulary of 10,000 words (Mikolov et al., 2010).

    There is one string per sentence: 42,068 in "train", 3,370 in "dev" and 3,761 in "test".
    """
    part = choose("subset", subset, {"train": "train", "dev": "valid", "test": "test"})
    return fetch_lines(f"ptb/ptb.{part}.txt")


@subsets("dev", "test")
def fetch_wikitext2(subset: str = "dev") -> list[str]:
    """Load WikiText-2, tokenised Wikipedia paragraphs and headings (Merity et al., 2016).

    There is one string per paragraph or heading. The training split is not available.
    """
    part = choose("subset", subset, {"dev": "valid", "test": "test"})
    return fetch_lines(f"wikitext2/{part}.txt")


def fetch_tiny_shakespeare() -> str:
    """Load 1,115,394 characters of Shakespeare's plays, compiled by Karpathy (2015), as a str."""
    return "".join(f"{line}\n" for _, line in read_lines(fetch("tinyshakespeare/input.txt")))


def fetch_transliterations() -> tuple[list[str], list[str]]:
    """Load 14,919 Hindi words and their crowdsourced Latin spellings (Khapra et al., 2014).

    The result is two lists, ``(hindi, latin)``. Words occur more than once, so group by word when
    splitting into training and test sets. The licence is CC BY-NC-SA 4.0.
    """
    lines = fetch_lines("translit_hi_en/crowd_transliterations.hi-en.txt")
    pairs = [line.split("\t") for line in lines]
    return [hindi for _, hindi in pairs], [latin for latin, _ in pairs]
