"""Tagged sentences: lists of tokens and of their tags, or raw texts and their spans."""

import json

from skrnn.datasets._download import choose, fetch, fetch_lines, subsets
from skrnn.io.conll import Sentences, read_conll, read_conllu
from skrnn.text.offsets import Offsets

TaggedCorpus = tuple[Sentences, Sentences]


@subsets("train", "test")
def fetch_conll2000(subset: str = "train") -> TaggedCorpus:
    """Load the CoNLL-2000 phrase chunking data (Tjong Kim Sang & Buchholz, 2000).

    The result is two lists: each sentence's tokens, and their chunk tags in the IOB2 scheme. There
    are 8,936 sentences in "train" and 2,012 in "test".
    """
    part = choose("subset", subset, {"train": "train", "test": "test"})
    return read_conll(fetch(f"conll2000/{part}.txt"))


@subsets("train", "dev", "test")
def fetch_conll2003(subset: str = "train") -> TaggedCorpus:
    """Load the CoNLL-2003 named entities in Reuters news (Tjong Kim Sang & De Meulder, 2003).

    The result is two lists: each sentence's tokens, and their entity tags in the IOB1 scheme. There
    are 14,041 sentences in "train", 3,250 in "dev" and 3,453 in "test". Reuters supplies the text
    for research only.
    """
    part = choose("subset", subset, {"train": "train", "dev": "testa", "test": "testb"})
    return read_conll(fetch(f"conll2003/eng.{part}"))


@subsets("train", "dev", "test")
def fetch_ud_ewt(subset: str = "train", *, column: str = "upos") -> TaggedCorpus:
    """Load the Universal Dependencies English Web Treebank (Silveira et al., 2014).

    The result is two lists: each sentence's tokens, and their tags, by default universal parts of
    speech (UPOS). There are 12,544 sentences in "train", 2,001 in "dev" and 2,077 in "test". The
    licence is CC BY-SA 4.0.

    Parameters
    ----------
    column : str, default="upos"
        The field to use as the tag, as in `skrnn.io.read_conllu`.
    """
    part = choose("subset", subset, {name: name for name in ("train", "dev", "test")})
    return read_conllu(fetch(f"ud_english_ewt/en_ewt-ud-{part}.conllu"), column)


def fetch_mpqa(expression: str = "dse") -> TaggedCorpus:
    """Load MPQA's 14,492 news sentences with opinion spans, in document order.

    The result is two lists: each sentence's tokens, and their tags, which are "B", "I" or "O". The
    data was annotated by Wiebe, Wilson & Cardie (2005), and prepared by İrsoy & Cardie (2014).

    Parameters
    ----------
    expression : {"dse", "ese"}, default="dse"
        The spans to tag: "dse" for direct subjective expressions, or "ese" for expressive ones.
    """
    part = choose("expression", expression, {"dse": "dse", "ese": "ese"})
    return read_conll(fetch(f"mpqa_opinion/{part}.txt"))


@subsets("train", "test")
def fetch_restaurants8k(subset: str = "train") -> tuple[list[str], list[list[Offsets]]]:
    """Load Restaurants-8k, table-booking utterances with labelled spans (Coope et al., 2020).

    The result is two lists: the utterances (8,198 in "train" and 3,731 in "test"), and each one's
    ``(start, end, label)`` spans, with character offsets. A few spans overlap. The labels are
    "date", "time", "people", "first_name" and "last_name".

    The original data also records which slots the speaker had been asked for; that is not returned.
    The licence is CC BY 4.0.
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
