"""What the exported file holds, and what cannot be exported."""

import json
import pkgutil
import re
import sys
import unicodedata
from importlib import import_module
from inspect import isabstract
from pathlib import Path
from typing import get_args, get_type_hints

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skrnn
from skrnn import BiRNNSequenceTagger, LexiconRNNClassifier, RNNSentimentClassifier
from skrnn._features.base import Featurizer
from skrnn._features.text.words import Words
from skrnn._heads.base import Head
from skrnn._linear.base import LinearModel
from skrnn._linear.blend import Blend
from skrnn._linear.regression import RowFeatures
from skrnn._nn.layer import Layer
from skrnn.export import _layers, to_onnx
from skrnn.export._graph import CONVERTERS
from skrnn.text import ContextualVectors
from skrnn.text.words import RULES
from tests.support.corpora import reviews
from tests.support.encoders import hashed_vectors
from tests.support.tagging import annotated

onnx = pytest.importorskip("onnx")

SMALL = {"hidden_size": 2, "embedding_size": 2, "max_iter": 1, "random_state": 0}
X, Y = reviews(40)
REFUSED = {
    "an encoder's": "CentredInput Contextual MeanVector",
    "a table's": "Columns Similarities SharedTokens TabularFeatures SparseRow LinearInput",
    "a series'": "Numbers DriftingNumbers GapFlags Autoregression",
    "a token's own features": "FeatureDicts EmbedBags",
}


def subclasses(kind):
    found = {each for each in kind.__subclasses__() if each.__module__.startswith("skrnn.")}
    return found.union(*map(subclasses, found))


def test_every_part_has_a_converter_or_is_listed_as_refused():
    for module in pkgutil.walk_packages(skrnn.__path__, "skrnn."):
        import_module(module.name)
    bases = Layer, Featurizer, Head, LinearModel, RowFeatures, Blend
    parts = {part for base in bases for part in subclasses(base) if not isabstract(part)}
    parts = {part for part in parts if not part.__module__.startswith("skrnn.language")}
    without = {part.__name__ for part in parts - CONVERTERS.keys()}
    assert without == set(" ".join(REFUSED.values()).split())


def test_every_cell_has_an_operator():
    (cells,) = {
        get_args(get_type_hints(e)["cell"]) for e in (RNNSentimentClassifier, BiRNNSequenceTagger)
    }
    assert set(cells) == set(_layers._CELLS)


def nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes(attribute.g)


@pytest.fixture(scope="module", params=["classifier", "tagger"])
def model(request):
    if request.param == "classifier":
        return RNNSentimentClassifier(**SMALL, lexicon={"not good": -1}).fit(X, Y)
    return BiRNNSequenceTagger(**SMALL, lexicon={"PER": ["Ada Lovelace"]}).fit(*annotated(40))


def test_the_file_is_whole_and_standard_and_always_the_same(model):
    proto = to_onnx(model)
    assert [(each.domain, each.version) for each in proto.opset_import] == [("", 18)]
    assert {node.domain for node in nodes(proto.graph)} == {""}
    assert not proto.functions
    assert not any(map(onnx.external_data_helper.uses_external_data, proto.graph.initializer))
    assert proto.SerializeToString() == to_onnx(model).SerializeToString()


def test_a_loop_repeats_only_what_changes(model):
    """Otherwise each sentence would take time in proportion to the whole text."""
    loops = [node for node in nodes(to_onnx(model).graph) if node.op_type == "Loop"]
    assert loops
    for body in (node.attribute[0].g for node in loops):
        own = {each.name for each in body.input}.union(*(node.output for node in body.node))
        assert all(own.intersection(node.input) for node in body.node)


def test_the_patterns_use_only_what_every_language_has(model):
    (entry,) = to_onnx(model).metadata_props
    for value in json.loads(entry.value)["values"]:
        syntax = re.sub(r"\[[\u0100-\u0fff]*\]", "", value.get("pattern", ""))
        assert re.fullmatch(r"(\((\?<?[:=!])?|[)|*+?]|\{[\d,]+\})*", syntax)
        assert all(
            max(step[1]) < "\U00010000" for step in value.get("steps", []) if step[0] == "replace"
        )


def test_the_file_holds_no_word_in_clear(model):
    """Not even those that the saved model has."""
    proto, words = to_onnx(model), [word for word in model.vocabulary_ if len(word) > 3]
    stored = [proto.metadata_props[0], *proto.graph.initializer]
    data = b"".join(part.SerializeToString() for part in stored).lower()
    assert len(words) > 5
    for encoding in "utf-8", "utf-16-le", "utf-32-le", "utf-32-be":
        assert not [word for word in ["lovelace", *words] if word.encode(encoding) in data]


def test_a_texts_normal_form_is_that_of_its_clusters():
    """No character that begins a cluster moves past, or is composed with, the one before it."""
    points = [chr(point) for point in range(0x20000)]
    composed = [d for c in points if len(d := unicodedata.normalize("NFD", c)) > 1]
    later = {c for d in composed if len(unicodedata.normalize("NFC", d)) == 1 for c in d[1:]}
    for point in points:
        first = unicodedata.normalize("NFKD", point)[0]
        if unicodedata.combining(first) or first in later:
            assert RULES.cluster.fullmatch("ㄱ" + point), ascii(point)


def classifier(**parameters):
    return RNNSentimentClassifier(**SMALL, **parameters)


class OwnWords(Words):
    pass


class OwnClassifier(RNNSentimentClassifier):
    def _featurizers(self, model, sequences):
        return [OwnWords(model.tokenizer, 2)]


GOLDEN = Path(__file__).parents[1] / "golden"
CAUSES = {
    "encoder.*Distil": lambda: classifier(embeddings=ContextualVectors(hashed_vectors)).fit(X, Y),
    "frame.*Join": lambda: classifier().fit(pd.DataFrame({"a": X, "b": X[::-1]}), Y),
    "callable analyzer.*lists of tokens": lambda: classifier(analyzer=str.split).fit(X, Y),
    "Tagger.*callable analyzer": lambda: (
        BiRNNSequenceTagger(**SMALL).fit(*annotated(9)).set_params(analyzer=str.split)
    ),
    "token ids.*as strings": lambda: classifier().fit([[1, 2], [3], [2, 4, 4]], [0, 1, 0]),
    "numeric sequences.*from Python": lambda: classifier().fit(np.ones((40, 5, 2)), Y),
    "Pipeline": lambda: make_pipeline(FunctionTransformer(list), classifier()).fit(X, Y),
    "calibrator": lambda: CalibratedClassifierCV(classifier(), cv=2).fit(X, Y),
    "got LexiconRNNClassifier": LexiconRNNClassifier,
    "OwnWords": lambda: OwnClassifier(**SMALL).fit(X, Y),
    "threshold": lambda: classifier().fit(X, Y).set_params(threshold=7),
    "span_bonus": lambda: (
        BiRNNSequenceTagger(**SMALL).fit(*annotated(9)).set_params(span_bonus=np.nan)
    ),
    "analyzer": lambda: BiRNNSequenceTagger(**SMALL).fit(*annotated(9)).set_params(analyzer="x"),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_a_refusal_names_its_cause(cause):
    model = CAUSES[cause]()
    with pytest.raises(ValueError, match=cause):
        to_onnx(model)


@pytest.mark.parametrize("name", ["format-1/classifier", "format-2/classifier", "format-2/tagger"])
def test_older_text_rules_are_refused(name):
    saved = joblib.load(GOLDEN / f"{name}.joblib")
    with pytest.raises(ValueError, match=r"older text rules.*Fit it again"):
        to_onnx(saved["model"])


def test_an_unfitted_model_and_a_missing_package(monkeypatch):
    with pytest.raises(NotFittedError):
        to_onnx(classifier())
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match="pip install onnx"):
        to_onnx(classifier().fit(X, Y))
