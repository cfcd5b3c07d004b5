"""Classification data sets (texts or tables, with labels), and sentiment lexicons."""

from typing import Any

import numpy as np

from skrnn._core.arrays import Array
from skrnn.datasets._download import choose, fetch, fetch_lines, fetch_records, subsets
from skrnn.io.lexicons import read_lexicon

Labelled = tuple[list[str], Array]


def _labels_then_texts(name: str, encoding: str = "utf-8") -> Labelled:
    pairs = [line.split(maxsplit=1) for line in fetch_lines(name, encoding)]
    return [text for _, text in pairs], np.array([label for label, _ in pairs])


def _sst(stem: str, subset: str) -> Labelled:
    suffix = choose("subset", subset, {name: name for name in ("train", "dev", "test")})
    texts, labels = _labels_then_texts(f"{stem}.{suffix}")
    return texts, labels.astype(np.int64)


@subsets("train", "dev", "test")
def fetch_sst2(subset: str = "train") -> Labelled:
    """Load SST-2, film-review sentences with binary sentiment (Socher et al., 2013).

    The result is a list of sentences (6,920 in "train", 872 in "dev" and 1,821 in "test") and an
    array of integers: 0 for negative and 1 for positive.

    These are whole sentences, not the phrases of GLUE. Most also occur in `fetch_mr`, so never
    train on one of the two data sets and test on the other.
    """
    return _sst("sst2/stsa.binary", subset)


@subsets("train", "dev", "test")
def fetch_sst5(subset: str = "train") -> Labelled:
    """Load SST-5, film-review sentences with five sentiment classes (Socher et al., 2013).

    The result is a list of sentences (8,544 in "train", 1,101 in "dev" and 2,210 in "test") and an
    array of integers, from 0 for very negative to 4 for very positive.
    """
    return _sst("sst5/stsa.fine", subset)


def fetch_mr() -> Labelled:
    """Load MR, film-review sentences with binary sentiment (Pang & Lee, 2005).

    The result is a list of 5,331 positive sentences followed by 5,331 negative ones, and an array
    of integers: 0 for negative and 1 for positive.
    """
    positive, negative = (fetch_lines(f"mr/rt-polarity.{end}", "latin-1") for end in ("pos", "neg"))
    return positive + negative, np.repeat([1, 0], [len(positive), len(negative)])


@subsets("train", "test")
def fetch_trec(subset: str = "train", *, fine: bool = False) -> Labelled:
    """Load the TREC questions, labelled by the type of answer expected (Li & Roth, 2002).

    The result is a list of questions (5,452 in "train" and 500 in "test") and an array of their
    labels, as strings.

    Parameters
    ----------
    fine : bool, default=False
        Whether to return the fifty fine labels, such as "LOC:city", instead of the six coarse ones,
        such as "LOC".
    """
    name = choose("subset", subset, {"train": "trec/TREC.train", "test": "trec/TREC.test"})
    texts, labels = _labels_then_texts(name, "latin-1")
    return texts, labels if fine else np.array([label.partition(":")[0] for label in labels])


def fetch_sms_spam() -> Labelled:
    """Load the SMS Spam Collection (Almeida, Gómez Hidalgo & Yamakami, 2011).

    The result is a list of 5,574 text messages and an array of their labels, "ham" or "spam".
    """
    return _labels_then_texts("sms_spam/SMSSpamCollection")


@subsets("train", "test")
def fetch_banking77(subset: str = "train") -> Labelled:
    """Load Banking77, questions to a bank labelled with 77 intents (Casanueva et al., 2020).

    The result is a list of questions (10,003 in "train" and 3,080 in "test") and an array of their
    intents, such as "card_arrival". The samples are grouped by intent. The licence is CC BY 4.0.
    """
    part = choose("subset", subset, {"train": "train", "test": "test"})
    rows = fetch_records(f"banking77/{part}.csv")
    return [row["text"] for row in rows], np.array([row["category"] for row in rows])


@subsets("train", "dev", "test")
def fetch_goemotions(subset: str = "train") -> tuple[list[str], Array, list[str]]:
    """Load GoEmotions, Reddit comments with multi-label emotions (Demszky et al., 2020).

    The result is a list of comments (43,410 in "train", 5,426 in "dev" and 5,427 in "test"), a 0/1
    array with a column for each label, and a list of the labels' names. Each comment has one or
    more of the 28 labels: 27 emotions and "neutral". Some of the comments are offensive. The
    downloaded copy is licensed under Apache-2.0.
    """
    part = choose("subset", subset, {name: name for name in ("train", "dev", "test")})
    names = fetch_lines("goemotions/labels.txt")
    rows = [line.split("\t") for line in fetch_lines(f"goemotions/{part}.tsv")]
    labels = np.zeros((len(rows), len(names)), np.int64)
    for row, (_, numbers, _) in enumerate(rows):
        labels[row, [int(number) for number in numbers.split(",")]] = 1
    return [text for text, _, _ in rows], labels, names


@subsets("train", "test")
def fetch_clothing_reviews(subset: str = "train") -> tuple[dict[str, list[Any]], Array]:
    """Load a table of clothing reviews, labelled by whether each recommends the product.

    The rows are from Kaggle's *Women's E-Commerce Clothing Reviews*, as split by Georgian's
    Multimodal-Toolkit. Each subset has 2,349 rows, and "train" is the toolkit's validation split.

    The result is a dict of lists, for ``pandas.DataFrame`` or ``polars.DataFrame``, and an array
    that is 1 if the review recommends the product, and otherwise 0. Two columns are text, three
    categorical and four integers. A missing value is None. "Rating" almost determines the label.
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
    """Load a sentiment lexicon, as a dict from English words to their scores.

    Parameters
    ----------
    name : {"afinn", "vader"}, default="afinn"
        AFINN (Nielsen, 2011) has 3,382 entries, scored from -5 to 5. VADER (Hutto & Gilbert, 2014)
        has 7,506 entries, including emoticons, scored from -4 to 4.
    """
    files = {"afinn": "afinn/AFINN-en-165.txt", "vader": "vader/vader_lexicon.txt"}
    return read_lexicon(fetch(f"lexicons/{choose('name', name, files)}"))
