"""The vectors of an ONNX transformer, against its twin in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import zscore

from skrnn.text import ContextualVectors
from skrnn.text._encoders.files import find_files
from skrnn.text._encoders.transformer import load_transformer, windows
from tests.support.corpora import BAD, GOOD, reviews
from tests.support.encoders import (
    MAX_PIECES,
    PIECES,
    WEIGHTS,
    WIDTH,
    reference_states,
    write_transformer,
)


def encode(folder, X, **parameters):
    return ContextualVectors(folder, cache_size=0, **parameters).encode(X)


@pytest.mark.parametrize(("layer", "number"), [("auto", 3), (0, 0), (1, 1), (3, 3), (-2, 2)])
def test_a_token_is_the_mean_of_its_pieces_in_the_chosen_layer(tiny, layer, number):
    h = reference_states(["fine", ",", "un", "##watch", "##able", "!"], number)[1:-1]
    expected = [h[0], h[1], h[2:5].mean(axis=0), h[5]]
    for X in ["Fine, UNWATCHABLE!"], [["Fine", ",", "UNWATCHABLE", "!"]]:
        assert_allclose(encode(tiny, X, layer=layer)[0], expected, atol=1e-5)


def test_tokens_are_read_as_the_text_that_they_were_split_from(tiny):
    h = reference_states(["isn", "'", "t", "fine"])[1:-1]
    expected = [h[0], h[:3].mean(axis=0), h[3]]
    assert_allclose(encode(tiny, [["is", "n't", "fine"]])[0], expected, atol=1e-5)


def test_every_token_has_a_row_whatever_the_tokenizer_makes_of_it(tiny):
    rows = [["fine", "", "\u200b", "fine dull", "猫", "\ud800", "x" * 500], [], ["\u200b"]]
    vectors = encode(tiny, rows)
    assert [v.shape for v in vectors] == [(7, WIDTH), (0, WIDTH), (1, WIDTH)]
    assert vectors[0].any(axis=1).tolist() == [True, False, False, True, True, True, True]


@pytest.mark.parametrize("quantised", [False, True])
def test_a_text_has_the_same_vectors_alone_and_in_any_batch(tmp_path, quantised):
    folder, texts = write_transformer(tmp_path, quantised=quantised), reviews(200)[0]
    for text, together in list(zip(texts, encode(folder, texts), strict=True))[::10]:
        assert_allclose(encode(folder, [text])[0], together, atol=1e-6)


@pytest.mark.parametrize("window", [None, 3, 10])
def test_a_long_text_is_read_in_windows_to_its_end(tiny, window):
    tokens = np.random.default_rng(0).choice(GOOD + BAD, 100).tolist()
    plan = windows(100, (window or MAX_PIECES) - 2)
    expected = [reference_states(tokens[read])[1:-1][kept] for read, kept in plan]
    assert_allclose(encode(tiny, [tokens], window=window)[0], np.vstack(expected), atol=1e-5)


@pytest.mark.parametrize("size", [1, 2, 7, 16, 510])
def test_windows_keep_each_position_once_with_context_on_both_sides(size):
    for length in [*range(40), 511, 2000]:
        plan, positions = windows(length, size), list(range(length))
        assert [i for read, kept in plan for i in positions[read][kept]] == positions
        assert all(len(positions[read]) == min(size, length) for read, _ in plan)
        assert all(kept.start >= size // 8 for _, kept in plan[1:])
        assert all(size - kept.stop >= size // 8 for _, kept in plan[:-1])


def test_the_layers_above_the_chosen_one_are_cut_off(tiny):
    onnx, files = pytest.importorskip("onnx"), find_files(tiny, None, None)
    models = [onnx.load_from_string(load_transformer(files, n, None, "").graph) for n in range(4)]
    sizes = [sum(weight.ByteSize() for weight in model.graph.initializer) for model in models]
    assert np.diff(sizes).min() > 2 * 4 * WIDTH**2


@pytest.mark.parametrize("form", ["branches", "mask from ids"])
@pytest.mark.parametrize("layer", range(4))
def test_a_layer_is_found_in_the_graph_of_any_exporter(tmp_path, form, layer):
    vectors = encode(write_transformer(tmp_path, form=form), ["fine dull"], layer=layer)[0]
    assert_allclose(vectors, reference_states(["fine", "dull"], layer)[1:-1], atol=1e-5)


def test_layers_that_cannot_be_told_apart_are_refused_but_the_last(tmp_path):
    folder, last = write_transformer(tmp_path, form="entangled"), reference_states(["fine"])[1:-1]
    for layer in (0, 1, -2):
        with pytest.raises(ValueError, match=r"cannot be told apart.*layer=-1"):
            encode(folder, ["fine"], layer=layer)
    for layer in (-1, "auto"):
        assert_allclose(encode(folder, ["fine"], layer=layer)[0], last, atol=1e-5)


def test_the_layers_of_a_graph_with_fused_embeddings_and_attention_are_found(tmp_path):
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    def fused(kind, inputs, outputs, **options):
        return helper.make_node(kind, inputs.split(" "), outputs, domain="com.microsoft", **options)

    qkv = np.random.default_rng(0).normal(size=(WIDTH, 3 * WIDTH)) / 2
    constants = {name: WEIGHTS[name] for name in ("pieces", "positions", "types")}
    constants |= {"one": np.ones(WIDTH), "zero": np.zeros(WIDTH), "qkv": qkv, "bias": 0 * qkv[0]}
    embedding = "input_ids token_type_ids pieces positions types one zero attention_mask"
    nodes = [fused("EmbedLayerNormalization", embedding, ["h0", "mask"])]
    for i in range(3):
        nodes.append(fused("Attention", f"h{i} qkv bias mask", [f"a{i}"], num_heads=1))
        nodes.append(fused("SkipLayerNormalization", f"a{i} h{i} one zero", [f"h{i + 1}"]))
    inputs = ["input_ids", "token_type_ids", "attention_mask"]
    graph = helper.make_graph(
        nodes,
        "fused",
        [helper.make_tensor_value_info(name, TensorProto.INT32, ["b", "n"]) for name in inputs],
        [helper.make_tensor_value_info("h3", TensorProto.FLOAT, ["b", "n", WIDTH])],
        [numpy_helper.from_array(w.astype(np.float32), name) for name, w in constants.items()],
    )
    opsets = [helper.make_opsetid("", 14), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, ir_version=8, opset_imports=opsets)
    onnx.save(model, write_transformer(tmp_path) / "onnx" / "model.onnx")

    ids = [PIECES.index(piece) for piece in ["[CLS]", "fine", "dull", "[SEP]"]]
    h = zscore(WEIGHTS["pieces"][ids] + WEIGHTS["positions"][:4] + WEIGHTS["types"][0], axis=1)
    for layer in range(4):
        assert_allclose(encode(tmp_path, ["fine dull"], layer=layer)[0], h[1:-1], atol=1e-4)
        q, k, v = np.split(h @ qkv, 3, axis=1)
        h = zscore(h + softmax(q @ k.T / np.sqrt(WIDTH), axis=1) @ v, axis=1)


def test_a_prefix_opens_every_window_and_belongs_to_no_token(tiny):
    tokens, plan = np.random.default_rng(0).choice(GOOD + BAD, 30).tolist(), windows(30, 8)
    expected = [reference_states(["q", "!", *tokens[read]])[3:-1][kept] for read, kept in plan]
    for X in [tokens], [" ".join(tokens)]:
        ContextualVectors(tiny, window=12).encode(X)  # whose cached vectors must not be reused
        vectors = ContextualVectors(tiny, window=12, prefix="q! ").encode(X)[0]
        assert_allclose(vectors, np.vstack(expected), atol=1e-5)
