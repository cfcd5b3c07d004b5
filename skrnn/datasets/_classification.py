"""Labelled texts and tables, each set with an array of labels; and scored words."""

from typing import Any

import numpy as np

from skrnn._core.arrays import Array
from skrnn.datasets._download import choose, fetch, fetch_lines, fetch_records
from skrnn.io.lexicons import read_lexicon

Labelled = tuple[list[str], Array]


def _labels_then_texts(name: str, encoding: str = "utf-8") -> Labelled:
    pairs = [line.split(maxsplit=1) for line in fetch_lines(name, encoding)]
    return [text for _, text in pairs], np.array([label for label, _ in pairs])


def _sst(stem: str, subset: str) -> Labelled:
    suffix = choose("subset", subset, {name: name for name in ("train", "dev", "test")})
    texts, labels = _labels_then_texts(f"{stem}.{suffix}")
    return texts, labels.astype(np.int64)


def fetch_sst2(subset: str = "train") -> Labelled:
    """Film-review sentences, 0 for negative and 1 for positive (Socher et al., 2013).

    `subset` is "train" (6,920), "dev" (872) or "test" (1,821): whole sentences, not the phrases
    of GLUE. Most are in `fetch_mr` too, so never train on one set and test on the other.
    """
    return _sst("sst2/stsa.binary", subset)


def fetch_sst5(subset: str = "train") -> Labelled:
    """Film-review sentences, from 0 for very negative to 4 (Socher et al., 2013).

    `subset` is "train" (8,544), "dev" (1,101) or "test" (2,210).
    """
    return _sst("sst5/stsa.fine", subset)


def fetch_mr() -> Labelled:
    """5,331 positive (1) film-review sentences, then as many negative (0) (Pang & Lee, 2005)."""
    positive, negative = (fetch_lines(f"mr/rt-polarity.{end}", "latin-1") for end in ("pos", "neg"))
    return positive + negative, np.repeat([1, 0], [len(positive), len(negative)])


def fetch_trec(subset: str = "train", *, fine: bool = False) -> Labelled:
    """Questions, by the kind of answer that they ask for (Li & Roth, 2002).

    `subset` is "train" (5,452) or "test" (500). The labels are six such as "LOC" or, if `fine`,
    fifty such as "LOC:city".
    """
    name = choose("subset", subset, {"train": "trec/TREC.train", "test": "trec/TREC.test"})
    texts, labels = _labels_then_texts(name, "latin-1")
    return texts, labels if fine else np.array([label.partition(":")[0] for label in labels])


def fetch_sms_spam() -> Labelled:
    """5,574 text messages, "ham" or "spam" (Almeida, Gómez Hidalgo & Yamakami, 2011)."""
    return _labels_then_texts("sms_spam/SMSSpamCollection")


def fetch_banking77(subset: str = "train") -> Labelled:
    """Questions to a bank, by 77 intents such as "card_arrival" (Casanueva et al., 2020).

    `subset` is "train" (10,003) or "test" (3,080). The rows are grouped by intent. The licence is
    CC BY 4.0.
    """
    part = choose("subset", subset, {"train": "train", "test": "test"})
    rows = fetch_records(f"banking77/{part}.csv")
    return [row["text"] for row in rows], np.array([row["category"] for row in rows])


def fetch_goemotions(subset: str = "train") -> tuple[list[str], Array, list[str]]:
    """Reddit comments, each with one or more of 27 emotions and "neutral" (Demszky et al., 2020).

    Returns the texts, a 0/1 matrix with a column for each label, and the labels' names. `subset` is
    "train" (43,410), "dev" (5,426) or "test" (5,427). Some of the comments are offensive. The copy
    that is downloaded is under Apache-2.0.
    """
    part = choose("subset", subset, {name: name for name in ("train", "dev", "test")})
    names = fetch_lines("goemotions/labels.txt")
    rows = [line.split("\t") for line in fetch_lines(f"goemotions/{part}.tsv")]
    labels = np.zeros((len(rows), len(names)), np.int64)
    for row, (_, numbers, _) in enumerate(rows):
        labels[row, [int(number) for number in numbers.split(",")]] = 1
    return [text for text, _, _ in rows], labels, names


def fetch_clothing_reviews(subset: str = "train") -> tuple[dict[str, list[Any]], Array]:
    """A table of product reviews, and whether each recommends the product (1) or not (0).

    The table is a dict of columns, for ``pandas.DataFrame`` or ``polars.DataFrame``: two of text,
    three of categories and four of integers, with None for an empty cell. "Rating" all but gives
    the label away.

    The rows are from Kaggle's *Women's E-Commerce Clothing Reviews*, as split by Georgian's
    Multimodal-Toolkit. `subset` is "train" (its 2,349 validation rows) or "test" (2,349).
    """
    part = choose("subset", subset, {"train": "val", "test": "test"})
    rows = fetch_records(f"clothing_reviews/{part}.csv")
    table: dict[str, list[Any]] = {
        name: [row[name] or None for row in rows] for name in rows[0] if name
    }
    for name in ("Clothing ID", "Age", "Rating", "Recommended IND", "Positive Feedback Count"):
        table[name] = [int(cell) for cell in table[name]]
    labels = np.array(table.pop("Recommended IND"))
    return table, labels


def fetch_lexicon(name: str = "afinn") -> dict[str, float]:
    """English words and their sentiment scores.

    `name` is "afinn" (Nielsen, 2011: 3,382 entries, from -5 to 5) or "vader" (Hutto & Gilbert,
    2014: 7,506 entries, emoticons among them, from -4 to 4).
    """
    files = {"afinn": "afinn/AFINN-en-165.txt", "vader": "vader/vader_lexicon.txt"}
    return read_lexicon(fetch(f"lexicons/{choose('name', name, files)}"))
