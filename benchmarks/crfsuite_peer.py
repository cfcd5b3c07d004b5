"""sklearn-crfsuite with the features that its users write by hand."""

import re
from typing import Self

from sklearn_crfsuite import CRF

from skrnn.text import spans_to_tags, tags_to_spans


def shape(word: str) -> str:
    classes = re.sub("[0-9]", "9", re.sub("[a-z]", "x", re.sub("[A-Z]", "X", word)))
    return re.sub(r"(.)\1+", r"\1", classes)


def features(sentence: list[str]) -> list[dict[str, str | float]]:
    """Affixes; the word, its shape and its last three letters in a window of two; word bigrams."""
    words = ["<s>"] * 2 + [word.lower() for word in sentence] + ["</s>"] * 2
    shapes = ["<s>"] * 2 + [shape(word) for word in sentence] + ["</s>"] * 2
    tokens = []
    for i in range(2, len(words) - 2):
        token: dict[str, str | float] = {"bias": 1.0}
        token |= {f"prefix{n}": words[i][:n] for n in (1, 2, 3)}
        token |= {f"suffix{n}": words[i][-n:] for n in (1, 2, 4)}
        for offset in range(-2, 3):
            token[f"word{offset}"] = words[i + offset]
            token[f"shape{offset}"] = shapes[i + offset]
            token[f"end{offset}"] = words[i + offset][-3:]
        token["before"] = f"{words[i - 1]} {words[i]}"
        token["after"] = f"{words[i]} {words[i + 1]}"
        tokens.append(token)
    return tokens


class CRFsuiteTagger:
    def __init__(self, spans: bool) -> None:
        self.spans = spans

    def fit(self, X: list[list[str]], y: list[list[str]]) -> Self:
        if self.spans:  # it learns IOB2 better than IOB1
            y = [spans_to_tags(tags_to_spans(tags), len(tags)) for tags in y]
        self.crf = CRF(c1=0.05, c2=0.05, max_iterations=100).fit(list(map(features, X)), y)
        return self

    def predict(self, X: list[list[str]]) -> list[list[str]]:
        return [self.crf.predict_single(features(sentence)) for sentence in X]
