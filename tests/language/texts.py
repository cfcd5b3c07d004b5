"""Generated text, and a network small enough to train on it in a moment."""

import numpy as np

from skrnn.language import RNNLanguageModel

NOUNS = ["cat", "dog", "bird", "fox"]


def sentences(n, seed=0):
    """From a small grammar, such as "the cat sees a dog" and "a fox sleeps"."""
    rng = np.random.default_rng(seed)

    def phrase():
        return f"{rng.choice(['the', 'a'])} {rng.choice(NOUNS, p=[0.5, 0.3, 0.1, 0.1])}"

    return [
        f"{phrase()} sleeps" if rng.random() < 0.4 else f"{phrase()} sees {phrase()}"
        for _ in range(n)
    ]


def zipf_lines(n, n_words=40, seed=0):
    """Lines of up to nine words, with the long tail of counts that discounting needs."""
    rng = np.random.default_rng(seed)
    odds = 1 / np.arange(1, n_words + 1) ** 1.3
    rows = (rng.choice(n_words, rng.integers(10), p=odds / odds.sum()) for _ in range(n))
    return [" ".join(f"w{word}" for word in row) for row in rows]


def small_rnn(**parameters):
    small = {"hidden_size": 8, "embedding_size": 8, "max_iter": 2, "batch_size": 16}
    return RNNLanguageModel(
        **{**small, "learning_rate_init": 0.03, "random_state": 0, **parameters}
    )


def assert_same_ngrams(model, expected):
    """Bit for bit: all that is saved, which includes the counts that `partial_fit` adds to."""
    np.testing.assert_equal(model.__getstate__(), expected.__getstate__())
