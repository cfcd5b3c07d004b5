"""Upgrade an estimator's state from format 2, which skrnn 0.2.0 wrote, to format 3.

Plain dicts in, plain dicts out. It imports nothing of skrnn, and never changes once format 3 is
released. Format 2 kept the preprocessing and the linear models among the featurizers.
"""

from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

State = dict[str, Any]

_LINEAR = ["autoregression", "char_ngrams", "label_ngrams", "mean_vector"]
_TYPICAL_LENGTH = 20
"""The tokens in a text. It sets only how far further training moves the linear model."""
_N_FOLDS = 10
_NO_BREAKS = {"__part__": "set", "items": []}


def upgrade(state: State) -> State:
    state = {name: _tokenizers(item) if name[0] == "_" else item for name, item in state.items()}
    if "_run" in state:
        state["_history"] = run = state.pop("_run")
        if type(encoder := run["fixed"].get("embeddings")) is dict:  # its parameters
            run["fixed"] = run["fixed"] | {"embeddings": encoder | {"prefix": ""}}
        if "scheme" in run["fixed"]:  # a tagger
            run["fixed"] = run["fixed"] | {"lexicon": None}
    splitting = state.pop("_texts", None)
    if "_model" in state and state["_model"]["__part__"] == "model":
        state["_model"] = _model(state["_model"], splitting)
    return state


def _part(part: str, source: State | None = None, keys: str = "", /, **more: Any) -> State:
    """A part with some keys of `source`, and `more`."""
    return {"__part__": part, **{key: (source or {})[key] for key in keys.split()}, **more}


def _tokenizers(state: Any) -> Any:
    """Version 1 of a tokenizer also meant that it does not normalise its keys."""
    if type(state) is list:
        return list(map(_tokenizers, state))
    if type(state) is not dict or "__part__" not in state:
        return state
    if state["__part__"] in ("tokenizer", "record_tokenizer"):
        keys = "analyzer lowercase stop_words version"
        return _part("tokenizer", state, keys, normalises=state["version"] > 1)
    return {key: _tokenizers(item) for key, item in state.items()}


def _model(old: State, splitting: State | None) -> State:
    parts = {part["__part__"]: part for part in old["featurizers"]}
    linear = [part for name, part in parts.items() if name in _LINEAR and part.get("is_blended", 1)]
    blend, weights = _blend(linear), dict(old["weights"])
    if "output.cells" in weights:  # which the blend did not scale
        weights["output.cells"] = weights["output.cells"] / blend["network"]
    reader = old["reader"]
    if reader["__part__"] == "record_reader":
        reader = reader | {"unsettled": [], "normalises": False}
    return old | {
        "reader": reader,
        "weights": weights,
        "head": _head(old["head"]),
        "preprocessor": _preprocessor(old["featurizers"][0], parts, old["reader"], splitting),
        "featurizers": [_featurizer(part) for name, part in parts.items() if name not in _LINEAR],
        "linear_models": list(map(_linear_model, linear)),
        "blend": blend | {"bias": 0.0},
    }


def _head(old: State) -> State:
    if old["__part__"] == "softmax_head":
        return old | {"counts": np.ones(len(old["classes"]))}
    return old | ({"n_edge_bonuses": 0} if "crf" in old else {})


def _preprocessor(main: State, parts: State, reader: State, splitting: State | None) -> State:
    name = main["__part__"]
    if name == "feature_dicts":
        return _part("feature_preprocessor")
    if name == "patches":
        return _part("patch_preprocessor", main, "dtype size n_lags gappy")
    if name not in ("words", "spelling"):
        kind = "sparse" if name == "sparse" else "series"
        return _part(f"{kind}_preprocessor", main, "dtype")
    encoder = parts.get("contextual", {}).get("encoder")
    text = {"tokenizer": main["tokenizer"], "encoder": encoder and encoder | {"prefix": ""}}
    if name == "spelling":
        text |= {"has_features": "dicts_beside_words" in parts, "version": 2 if splitting else 1}
        if not splitting:  # a tagger of format 1 split strings by the word rules alone
            splitter = _part("splitter", main["tokenizer"], "version", is_fine=False, votes={})
            splitting = {"splitter": splitter, "unbroken": _NO_BREAKS, "saw_offsets": False}
        text |= {"splitter": splitting["splitter"] | {"affixes": {}}, "by_character": False}
        return _part("tagger_preprocessor", splitting, "unbroken saw_offsets", **text)
    if cells := parts.get("cells"):
        texts = [i for i, kind in enumerate(reader["column_types"]) if kind == "text"]
        text |= {"texts": texts, "start_tokens": ["\x1e" * (i + 2) for i in range(len(texts) or 1)]}
        columns = {"numbers": cells["number_places"], "categories": cells["category_places"]}
        return _part("table_preprocessor", dtype="float32", encodes_apart=False, **text, **columns)
    return _part("text_preprocessor", **text)


def _featurizer(old: State) -> State:
    match old["__part__"]:
        case "patches":
            return _part("numbers", old, "dtype mean scale")
        case "feature_dicts" | "dicts_beside_words" as name:
            return old.get("dicts", old) | {"is_beside_words": name != "feature_dicts"}
        case "spelling":
            is_shape = [n.startswith(("shape=", "initial=")) for n in _strings(old["features"])]
            return old | {"shapes": np.flatnonzero(is_shape)}
        case "learned_lexicon" | "label_lexicon" | "number_lexicon" as name:
            n_extra, words = name != "learned_lexicon", old["totals"][0].reshape(_N_FOLDS, -1)
            per_row = (words[:, -1] if n_extra else words).sum() / max(len(old["counted"]), 1)
            ids = np.arange(words.shape[1] - n_extra)
            return old | {"sizes": words.ravel() / (per_row or 1), "ids": ids}
        case "contextual":
            keys = "scale scales_by_rows mean deviation"
            return _part("contextual", old, keys, dropout_scale=old["dropout_share"])
        case "cells":
            deviations = old["quantiles"][:, 1:-1].std(axis=1)
            numbers = _part("number_encoding", old, "quantiles", deviations=deviations, limits=5.0)
            sizes = {"n_columns": len(old["gates"]), "n_texts": old["n_texts"] or 1, "width": 8}
            more = {"numbers": numbers, "number_columns": old["number_places"], **sizes}
            columns = [int(name.partition("=")[0]) for name in _strings(old["categories"])]
            more["category_columns"] = np.array(columns, np.int64)
            return _part("tabular_features", old, "categories gates", **more)
    return old


def _strings(vocabulary: State) -> list[str]:
    if "ids" in vocabulary:  # as an empty one was saved
        return []
    data, bounds = vocabulary["utf8"].tobytes(), pairwise(vocabulary["offsets"].tolist())
    return [data[start:stop].decode("utf-8", "surrogatepass") for start, stop in bounds]


def _linear_model(old: State) -> State:
    if old["__part__"] == "autoregression":
        keys = "n_lags per_step sums coefficients errors seen"
        return _part(
            "autoregression", old, keys, n_rows_at_last_estimate=old["n_judged"], n_outliers=0
        )
    weights, n_rows = old["weights"], len(old["seen"])
    bias = np.zeros(weights.shape[1], np.float32) + old.get("bias", 0)
    if old["__part__"] == "mean_vector":
        features = _part("mean_vector", centre=old["centre"][None])
        squares = np.append(np.full(len(weights) - 1, n_rows / len(weights)), n_rows)
    else:
        counts, n_rows = old["frequencies"], old["n_rows"]
        idf = (1 + np.log((1 + n_rows) / (1 + np.minimum(counts, n_rows)))) / 12
        weights, squares = weights * idf[:, None], counts / _TYPICAL_LENGTH
        hashes = np.array(list(map(_hash, _strings(old["features"]))), np.uint64)
        frequencies = _part("frequencies", keys=hashes, counts=counts, n_texts=n_rows)
        features = _part("text_ngrams", n_outputs=len(bias), frequencies=frequencies, version=1)
    more = {"weights": weights, "bias": bias, "information": np.append([n_rows], squares)}
    return _part("regression", old, "seen", features=features, **more)


def _hash(string: str) -> int:
    """In 64 bits, so that no new feature is taken for one of the model's."""
    return reduce(lambda so_far, letter: (so_far * 0x85EBCA6B + ord(letter)) % 2**64, string, 1)


def _blend(linear: list[State]) -> State:
    network, weights = 1.0, list[float]()
    for old in linear:
        if old["__part__"] == "autoregression":
            network, is_unused = old["errors"] / old["y_scale"], old["errors"] == float("inf")
            network[is_unused] = 1
            return _part("blend", network=network, linear=[float(not is_unused.all())])
        if (own := old.get("share")) is None:
            slope = min(max(old["calibration"][0] / old["calibration"][1], 0), 1)
            half = old["weights"].shape[1] * (1500 if "bias" in old else 500)
            own = float(slope / 2 / (1 + old["n_rows"] / half))
        network, weights = (1 - own) * network, [*((1 - own) * w for w in weights), own]
    return _part("blend", network=network, linear=weights)
