"""A real encoder, which is downloaded. They skip where it cannot be."""

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose

from skrnn import BiRNNSequenceTagger, RNNSentimentClassifier
from skrnn.text import ContextualVectors, tokenize
from tests.support.saving import in_another_process

NAME, ORIGINAL = "Xenova/all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [
    "Zoë's unwatchable café-noir costs $3.50 (really!) in São Paulo.",
    "Top-notch acting, but the U.S. cut drags...",
    "東京 is lovely",
]

pytestmark = pytest.mark.usefixtures("real_encoder")


@pytest.fixture(scope="module")
def reference():
    transformers = pytest.importorskip("transformers")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(ORIGINAL)
        return tokenizer, transformers.AutoModel.from_pretrained(ORIGINAL)
    except OSError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("layer", [0, 4, 6])
def test_the_vectors_equal_those_of_transformers(reference, layer):
    tokenizer, model = reference
    ours = ContextualVectors(NAME, layer=layer).encode(TEXTS)
    for text, vectors in zip(TEXTS, ours, strict=True):
        pieces = tokenizer(text, return_offsets_mapping=True, return_tensors="pt")
        starts, stops = pieces.pop("offset_mapping")[0].numpy().T
        states = model(**pieces, output_hidden_states=True).hidden_states[layer][0].detach().numpy()
        expected, stop = [], 0
        for token in tokenize(text):
            start = text.index(token, stop)
            stop = start + len(token)
            expected.append(states[(starts < stop) & (stops > start)].mean(axis=0))
        assert_allclose(vectors, expected, atol=1e-4)


def test_it_knows_words_that_the_labels_never_showed(tmp_path, monkeypatch):
    texts = ["a fine film", "a dull film", "great acting", "awful acting", "I love it", "I hate it"]
    model = RNNSentimentClassifier(embeddings=ContextualVectors(NAME, cache_size=0), random_state=0)
    model.fit(texts, [1, 0] * 3)
    new = ["wonderful", "terrible", "superb work", "boring rubbish", "delightful " * 700]
    assert model.predict(new[:4]).tolist() == [1, 0, 1, 0]
    together = model.predict_proba(new)
    assert_allclose(np.vstack([model.predict_proba([text]) for text in new]), together, atol=1e-4)

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    assert_allclose(in_another_process(model, f"model.predict_proba({new})", tmp_path), together)
    assert joblib.load(tmp_path / "model.joblib").embeddings.model == NAME


def test_a_tagger_finds_new_names_at_their_offsets():
    X = [["Ann", "saw", "Oslo"], ["In", "Lima", ",", "Bob", "left"], ["Rome", "pleased", "Mary"]]
    y = [["B-PER", "O", "B-LOC"], ["O", "B-LOC", "O", "B-PER", "O"], ["B-LOC", "O", "B-PER"]]
    tagger = BiRNNSequenceTagger(embeddings=ContextualVectors(NAME), random_state=0).fit(X, y)
    spans = tagger.predict_spans(["In  Madrid, Susan left"])[0]
    assert [(s.label, s.start_char, s.end_char) for s in spans] == [("LOC", 4, 10), ("PER", 12, 17)]
