"""What the tagger's tests share."""

from skrnn import BiRNNSequenceTagger
from skrnn.text import spans_to_tags
from tests.support.corpora import entities

SCHEMES = ["iob1", "iob2", "ioe1", "ioe2", "iobes", "bilou", "bioe", "bmes", "bmewo"]


def small(**parameters):
    defaults = {"hidden_size": 12, "embedding_size": 12, "max_iter": 10, "random_state": 0}
    return BiRNNSequenceTagger(**defaults | {"learning_rate_init": 0.02} | parameters)


def tagged(n, seed=0, scheme="iob2"):
    X, spans = entities(n, seed)
    return X, [spans_to_tags(found, len(row), scheme) for row, found in zip(X, spans, strict=True)]


def annotated(n, seed=0):
    """The same sentences as strings, each with its (start, end, label) in characters."""
    texts, offsets = [], []
    for row, found in zip(*entities(n, seed), strict=True):
        starts = [len(" ".join([*row[:i], ""])) for i in range(len(row) + 1)]
        texts.append(" ".join(row))
        offsets.append([(starts[i], starts[j] - 1, label) for label, i, j in found])
    return texts, offsets
