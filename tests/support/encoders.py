"""Small encoders: a function, and a transformer in ONNX format with its twin in NumPy."""

import json
import string
import zlib
from functools import cache
from itertools import count

import numpy as np
from scipy.special import softmax

from tests.support.corpora import BAD, GOOD

WIDTH, N_LAYERS, MAX_PIECES = 8, 3, 24
PIECES = ["[UNK]", "[CLS]", "[SEP]", "un", "##watch", "##able", "isn", "is", *"'!.,", *GOOD, *BAD]
PIECES += [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]

_rng = np.random.default_rng(0)
WEIGHTS = {
    "pieces": _rng.normal(size=(len(PIECES), WIDTH)),
    "positions": _rng.normal(size=(MAX_PIECES, WIDTH)) / 4,
    "types": _rng.normal(size=(2, WIDTH)) / 4,
} | {f"{name}{i}": _rng.normal(size=(WIDTH, WIDTH)) / 4 for name in "qv" for i in range(N_LAYERS)}


@cache
def _own_vector(token):
    seed = zlib.crc32(token.encode("utf-8", "surrogatepass"))
    return np.random.RandomState(seed).normal(size=4)


def hashed_vectors(tokens):
    """Each token's own random vector, and half of the one before. Golden files name this."""
    own = np.array([_own_vector(token) for token in tokens])
    return own + np.vstack([np.zeros(4), own[:-1]]) / 2


class Recorder:
    """`hashed_vectors`, with a list of the texts that it was asked for."""

    def __init__(self):
        self.texts = []

    def __call__(self, tokens):
        self.texts.append(tuple(tokens))
        return hashed_vectors(tokens)


def reference_states(pieces, layer=N_LAYERS):
    """What the transformer gives for these pieces, between [CLS] and [SEP], which are included."""
    ids = [PIECES.index(piece) for piece in ["[CLS]", *pieces, "[SEP]"]]
    h = WEIGHTS["pieces"][ids] + WEIGHTS["positions"][: len(ids)] + WEIGHTS["types"][0]
    for i in range(layer):
        h = np.tanh(h + softmax(h @ WEIGHTS[f"q{i}"] @ h.T, axis=1) @ h @ WEIGHTS[f"v{i}"])
    return h


def write_transformer(folder, file="onnx/model.onnx", **options):
    """Lay the folder out as a model on the Hugging Face Hub is."""
    import onnx

    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(transformer(**options), folder / file)
    (folder / "config.json").write_text(json.dumps({"max_position_embeddings": MAX_PIECES}))
    (folder / "tokenizer.json").write_text(json.dumps(_tokenizer()))
    return folder


def transformer(output="last_hidden_state", mask="attention_mask", quantised=False, form="plain"):
    """The forms compute the same, as different exporters would write it."""
    from onnx import TensorProto, helper, numpy_helper

    nodes, names = [], (f"t{i}" for i in count())

    def op(kind, *inputs, n_outputs=1, **attributes):
        outputs = [next(names) for _ in range(n_outputs)]
        nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs if n_outputs > 1 else outputs[0]

    length = op("Gather", op("Shape", "input_ids"), "one")
    positions = op("Gather", "positions", op("Range", "zero", length, "one"))
    h = op("Add", op("Gather", "pieces", "input_ids"), positions)
    h = op("Add", h, op("Gather", "types", "token_type_ids"))
    seen = op("Not", op("Equal", "input_ids", "pad")) if form == "mask from ids" else mask
    hidden = op("Unsqueeze", op("Log", op("Cast", seen, to=TensorProto.FLOAT)), "second_axis")

    def branch(kind, *inputs):
        name = op(kind, *inputs)
        result = helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
        return helper.make_graph([nodes.pop()], name, [], [result])

    embedded = h
    for i in range(N_LAYERS):
        if quantised:
            h = op("DequantizeLinear", *op("DynamicQuantizeLinear", h, n_outputs=3))
        scores = op("MatMul", op("MatMul", h, f"q{i}"), op("Transpose", h, perm=[0, 2, 1]))
        attended = op("MatMul", op("Softmax", op("Add", scores, hidden), axis=-1), h)
        if form == "branches":  # which read tensors that are not among the node's inputs
            branches = {
                f"{x}_branch": branch("MatMul", attended, f"v{i}") for x in ("then", "else")
            }
            update = op("If", op("Greater", length, "one"), **branches)
        else:
            update = op("MatMul", attended, f"v{i}")
        if form == "entangled":
            update = op("Add", update, op("Sub", embedded, embedded))
        h = op("Tanh", op("Add", h, update))
    nodes[-1].output[0] = output

    constants = {name: weight.astype(np.float32) for name, weight in WEIGHTS.items()}
    constants |= {"zero": np.array(0), "one": np.array(1), "second_axis": np.array([1])}
    constants |= {"pad": np.array(-1)} if form == "mask from ids" else {}
    inputs = ["input_ids", mask, "token_type_ids"]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info(name, TensorProto.INT64, ["b", "n"]) for name in inputs],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["b", "n", WIDTH])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])


def _tokenizer():
    """BERT's. Like many published ones, it asks for truncation and padding."""
    return {
        "version": "1.0",
        "truncation": {
            "max_length": 4,
            "strategy": "LongestFirst",
            "stride": 0,
            "direction": "Right",
        },
        "padding": {
            "strategy": {"Fixed": 4},
            "direction": "Right",
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "[UNK]",
        },
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "decoder": None,
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {piece: i for i, piece in enumerate(PIECES)},
        },
    }


def write_lookup(folder, tokenizer):
    """An encoder whose vector for a piece is the piece's row of the table that is returned."""
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    table = np.random.default_rng(0).normal(size=(len(tokenizer["model"]["vocab"]), WIDTH))
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        "lookup",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["b", "n"])],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, ["b", "n", WIDTH])],
        [numpy_helper.from_array(table.astype(np.float32), "table")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
    onnx.save(model, folder / "model.onnx")
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return table


def subword_tokenizer(kind, words):
    """A tokenizer.json like BERT's, RoBERTa's or XLM-R's, which knows parts of these words."""
    rng, special = np.random.default_rng(0), ["[UNK]", "[CLS]", "[SEP]"]
    if kind == "BPE":
        printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
        others = (chr(256 + i) for i in count())
        letters = [chr(byte) if byte in printable else next(others) for byte in range(256)]
        words = ["".join(letters[byte] for byte in f" {word}".encode()) for word in words]
    else:
        words = ["▁" * (kind == "Unigram") + word.lower() for word in words]
        letters = sorted(set("".join(words)))
    runs = {w[i : i + n] for w in words for n in (2, 3, 4) for i in range(len(w) - n + 1)}
    pieces = [*letters, *(run for run in sorted(runs) if rng.random() < 0.6)]
    if kind == "Unigram":
        vocab = [[piece, -5 - rng.random()] for piece in special + pieces]
        model = {"unk_id": 0, "vocab": vocab, "byte_fallback": False}
        normalizer = {"type": "Sequence", "normalizers": [{"type": "NFKC"}, {"type": "Lowercase"}]}
        splitter = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
        steps = {"normalizer": normalizer, "pre_tokenizer": splitter | {"split": True}}
    elif kind == "BPE":
        vocab = {piece: i for i, piece in enumerate(special + pieces)}
        halves = ((p[:i], p[i:]) for p in sorted(pieces, key=len) for i in range(1, len(p)))
        model = {"vocab": vocab, "merges": [[a, b] for a, b in halves if a in vocab and b in vocab]}
        options = {"add_prefix_space": False, "trim_offsets": False, "use_regex": True}
        steps = {"normalizer": None, "pre_tokenizer": {"type": "ByteLevel", **options}}
    else:
        pieces += [f"##{piece}" for piece in pieces]
        model = _tokenizer()["model"] | {"vocab": {p: i for i, p in enumerate(special + pieces)}}
        steps = {}
    plain = {"truncation": None, "padding": None}
    return _tokenizer() | plain | steps | {"model": model | {"type": kind}}
