"""Files saved by earlier releases must load, and give what they gave then.

For a new format, add files beside the old: python -m tests.language.test_saved_models
"""

import json
import tempfile
from pathlib import Path

import joblib
import numpy as np
import pytest

from skrnn import InterpolatedLanguageModel, NGramLanguageModel, Transliterator
from skrnn._core.estimator import FORMAT_VERSION
from tests.language.texts import sentences, small_rnn

GOLDEN = Path(__file__).parents[1] / "golden" / "language"
NAMES = ["arpa", "mixture", "ngram", "rnn", "transliterator"]
X = ["the cat sees a zzxq", "a dog", ""]


def outputs(model):
    if isinstance(model, Transliterator):
        return {"candidates": model.candidates(["машина", "нота?"])}
    given = {"scores": model.score_samples(X).tolist(), "next": model.predict(X).tolist()}
    if getattr(model, "prune", 0) or hasattr(model, "n_iter_"):  # those saved to go on learning
        given["resumed"] = model.partial_fit(["a zzxq sleeps"] * 4).score_samples(X).tolist()
    return given


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("name", NAMES)
def test_a_saved_model_gives_what_it_gave(name, version):
    expected = json.loads((GOLDEN / f"{name}-{version}.json").read_text("utf-8"))
    given = outputs(joblib.load(GOLDEN / f"{name}-{version}.joblib"))
    assert given.keys() == expected.keys()
    for key in given:
        if key in ("scores", "resumed"):
            np.testing.assert_allclose(given[key], expected[key], atol=1e-3)
        else:
            assert given[key] == expected[key]


def save_models():
    lines = sentences(60)
    ngram = NGramLanguageModel(prune=1).fit(lines)
    with tempfile.TemporaryDirectory() as folder:
        ngram.to_arpa(Path(folder, "model.arpa"))
        arpa = NGramLanguageModel.from_arpa(Path(folder, "model.arpa"))
    members = [("ngram", NGramLanguageModel()), ("rnn", small_rnn(tie_embeddings=False))]
    mixture = InterpolatedLanguageModel(members, weights=[1, 2]).fit(lines)
    rnn = small_rnn(hidden_size=6, dropout=0).fit(lines).partial_fit(lines)
    words, spellings = ["мама", "нота", "шум", "шум", "тишина"], "mama nota shum szum tishina"
    transliterator = Transliterator().fit(words, spellings.split())
    for name, model in zip(NAMES, [arpa, mixture, ngram, rnn, transliterator], strict=True):
        joblib.dump(model, GOLDEN / f"{name}-{FORMAT_VERSION}.joblib", compress=3)
        text = json.dumps(outputs(model), ensure_ascii=False, indent=1)
        (GOLDEN / f"{name}-{FORMAT_VERSION}.json").write_text(f"{text}\n", "utf-8")


if __name__ == "__main__":
    save_models()
