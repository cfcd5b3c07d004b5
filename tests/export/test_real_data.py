"""Default models of public data give the same answers on its test split, in both clients."""

import numpy as np
import pytest

from skrnn import BiRNNSequenceTagger, RNNSentimentClassifier, datasets
from tests.support.onnx_clients import assert_same_answers, exported, in_javascript, in_python


def load(name, subset, data_dir):
    if name != "tweets_de":
        return getattr(datasets, f"fetch_{name}")(subset)[:2]
    files = (data_dir / name / f"{subset}_{part}.txt" for part in ("text", "labels"))
    return [file.read_text("utf-8").removesuffix("\n").split("\n") for file in files]


@pytest.mark.parametrize(
    "name", ["sst2", "banking77", "goemotions", "tweets_de", "restaurants8k", "conll2003"]
)
def test_the_answers_on_a_test_split(name, data_dir, tmp_path):
    (X, y), test = load(name, "train", data_dir), load(name, "test", data_dir)[0]
    is_tagged = name in ("restaurants8k", "conll2003")
    model = (BiRNNSequenceTagger if is_tagged else RNNSentimentClassifier)(random_state=0)
    rows = np.random.default_rng(0).permutation(len(X))[:1500]
    path = exported(model.fit([X[i] for i in rows], [y[i] for i in rows]), tmp_path)
    test = [x if isinstance(x, str) else " ".join(x) for x in test]
    for client in in_python, in_javascript:
        assert_same_answers(model, test, client(path, test))
