"""Tagged sentences: lists of tokens and of their tags, or raw texts and their spans."""

import json

from skrnn.datasets._download import choose, fetch, fetch_lines
from skrnn.io.conll import Sentences, read_conll, read_conllu

Tagged = tuple[Sentences, Sentences]


def fetch_conll2000(subset: str = "train") -> Tagged:
    """Phrase chunks, in IOB2 (Tjong Kim Sang & Buchholz, 2000): "train" (8,936), "test" (2,012)."""
    part = choose("subset", subset, {"train": "train", "test": "test"})
    return read_conll(fetch(f"conll2000/{part}.txt"))


def fetch_conll2003(subset: str = "train") -> Tagged:
    """Named entities in Reuters news, in IOB1 (Tjong Kim Sang & De Meulder, 2003).

    `subset` is "train" (14,041), "dev" (3,250) or "test" (3,453). Reuters supplies the text for
    research only.
    """
    part = choose("subset", subset, {"train": "train", "dev": "testa", "test": "testb"})
    return read_conll(fetch(f"conll2003/eng.{part}"))


def fetch_ud_ewt(subset: str = "train", *, column: str = "upos") -> Tagged:
    """The English Web Treebank (Silveira et al., 2014; CC BY-SA 4.0), by default its UPOS tags.

    `subset` is "train" (12,544), "dev" (2,001) or "test" (2,077).
    """
    part = choose("subset", subset, {name: name for name in ("train", "dev", "test")})
    return read_conllu(fetch(f"ud_english_ewt/en_ewt-ud-{part}.conllu"), column)


def fetch_mpqa(expression: str = "dse") -> Tagged:
    """14,492 news sentences with opinion spans, tagged B, I and O, in document order.

    `expression` is "dse", for direct subjective expressions, or "ese", for expressive ones. They
    were annotated by Wiebe, Wilson & Cardie (2005), and prepared by İrsoy & Cardie (2014).
    """
    part = choose("expression", expression, {"dse": "dse", "ese": "ese"})
    return read_conll(fetch(f"mpqa_opinion/{part}.txt"))


def fetch_restaurants8k(
    subset: str = "train",
) -> tuple[list[str], list[list[tuple[int, int, str]]]]:
    """What people say to book a table, and its (start, end, label) spans (Coope et al., 2020).

    `subset` is "train" (8,198) or "test" (3,731). The offsets count characters, and a few spans
    overlap. The labels are "date", "time", "people", "first_name" and "last_name". Which of them
    the speaker had been asked for is left out. The licence is CC BY 4.0.
    """
    part = choose("subset", subset, {"train": "train_0", "test": "test"})
    turns = json.loads("".join(fetch_lines(f"restaurants8k/{part}.json")))
    offsets = [
        sorted(
            (span["valueSpan"].get("startIndex", 0), span["valueSpan"]["endIndex"], span["slot"])
            for span in turn.get("labels", [])
        )
        for turn in turns
    ]
    return [turn["userInput"]["text"] for turn in turns], offsets
