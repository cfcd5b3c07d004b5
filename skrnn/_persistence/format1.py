"""Upgrade an estimator's state from format 1, which skrnn 0.1.0 wrote, to format 2.

Plain dicts in, plain dicts out. It imports nothing of skrnn, and never changes once format 2 is
released. Format 1 does not name its parts, so each is known by its key, or by the keys in it.
"""

from typing import Any

State = dict[str, Any]

_VOCABULARIES = ["vocabulary", "features", "words", "units", "letters", "seen"]
_PARTS = {key: key for key in ["reader", "tokenizer", "stack", "codec", "tally", "counts"]}
_PARTS |= dict.fromkeys(_VOCABULARIES, "vocabulary") | {"average": "average"}
_PARTS |= dict.fromkeys(["table", "unit_ngrams", "unit_bigrams", "letter_ngrams"], "backoff_table")
_MODELS = {"table": "ngrams", "members": "mixture", "units": "speller", "reader": "token_ids"}
_ENCODERS = {"text": "words", "numeric": "numbers", "features": "feature_dicts"}
_ADDED: dict[str, State] = {
    "tokenizer": {"version": 1},
    "spelling": {"version": 1, "rare": None},
    "words": {"rare": None},
    "feature_dicts": {"rare": None},
    "pretrained": {"aliases": {}},
    "stack": {"typical_length": 1},
}
_NOW_FIXED = ["analyzer", "stop_words", "vocabulary", "min_count", "max_vocab"]
_NOW_FIXED += ["embeddings", "lexicon", "input_type", "pad_id"]


def upgrade(state: State) -> State:
    state = dict(state)
    if "_model" in state:
        state["_model"] = _model(state["_model"], state)
    if "_encoding" in state:
        state["_encoding"] = _part("pattern_encoding", **state["_encoding"])
    if "_run" in state:
        state["_run"] = _run(state, **state["_run"])
    if "validation_scores_" in state:  # their epochs were not saved, so assume the latest
        last, n_scores = state["n_iter_"], len(state["validation_scores_"])
        state |= {"best_iter_": None, "validation_epochs_": [*range(last - n_scores + 1, last + 1)]}
    if "activations_" in state:
        dense = state.pop("activations_")
        on = dense.nonzero()
        state["_activations"] = _part("csr", arrays=(dense[on], on), shape=dense.shape)
    if "crf" in state and "_model" in state:  # a tagger ignored an analyzer that was set after fit
        state["analyzer"] = state["_model"]["featurizers"][0].get("tokenizer", state)["analyzer"]
    return state


def _part(part: str, /, **keys: Any) -> State:
    """A part of format 2, from keys whose values may still be in format 1."""
    for key, value in list(keys.items()):
        if key in _PARTS and isinstance(value, dict) and "__part__" not in value:
            keys[key] = _part(_PARTS[key], **value)
        elif key == "stop_words":
            keys[key] = _part("set", items=value)
        elif key in ("kind", "kind_name"):
            del keys[key]
            keys["kind"] = value and _part("kind", name=value)
        elif key == "dtype_name":
            keys["dtype"] = keys.pop(key)
    return {"__part__": part, **keys, **_ADDED.get(part, {})}


def _run(
    estimator: State, seed: int, fixed: State, weight_seen: Any = (0.0, 0), trainer: Any = None
) -> State:
    optimizer = trainer and _part(trainer["solver"], **trainer["rule"])
    state = trainer and _part("train_state", optimizer=optimizer, average=trainer["average"])
    total, n_rows = weight_seen
    fixed = {name: estimator[name] for name in _NOW_FIXED if name in estimator} | fixed
    keys = {"random_state": estimator["random_state"], "seed": seed, "fixed": fixed, "state": state}
    keys |= {"n_rows": n_rows, "n_fitted_rows": 0 if trainer else n_rows}
    return _part("run", mean_weight=total / max(n_rows, 1), **keys)


def _model(old: State, estimator: State) -> State:
    """It takes over some of the estimator's private attributes."""
    if "encoder" in old:
        head, network = _head(old, estimator), _part("per_step_network", stack=old["stack"])
        if "pooling" in old:
            network = _part("pooled_network", stack=old["stack"], pooling=old["pooling"])
        parts = {"featurizers": _featurizers(old), "head": head, "network": network}
        return _part("model", reader=old["reader"], weights=old["weights"], **parts)
    if "stack" in old:
        size, tied = old["weights"]["embedding"].shape[1], "output.weight" not in old["weights"]
        return _part("recurrent_model", embedding_size=size, tied=tied, **old)
    if "words" in old:
        return _part("wiring", sign=estimator.pop("_sign"), **old)
    return _part(next(name for key, name in _MODELS.items() if key in old), **old)


def _head(old: State, estimator: State) -> State:
    if "crf" in old:
        return _part("crf_head", classes=old["classes"], scheme=old["scheme"], crf=old["crf"])
    if "target_mean" in old:
        scaling = {"mean": old["target_mean"], "scale": old["target_scale"]}
        return _part("squared_error_head", is_flat=estimator.pop("_y_is_flat"), **scaling)
    class_weights = estimator.pop("_class_weights")
    return _part("softmax_head", classes=estimator["classes_"], class_weights=class_weights)


def _featurizers(old: State) -> list[State]:
    name, keys = old["encoder"]["name"], dict(old["encoder"]["fields"])
    if "embedding" in old["weights"]:
        keys["embedding_size"] = old["weights"]["embedding"].shape[1]
    tables = {"pretrained": keys.pop("pretrained", None), "user_lexicon": old.get("given")}
    parts = [_part(_ENCODERS.get(name, name), **keys)]
    parts += [_part(name, vectors=table) for name, table in tables.items() if table is not None]
    if old.get("learned"):
        parts.append(_learned_lexicon(old["out_of_fold"], **old["learned"]))
    return parts


def _learned_lexicon(out_of_fold: bool, tables: list[State], totals: Any, counted: Any) -> State:
    counts = []
    for each in tables:
        table = _part("csr", arrays=each["csr"], shape=(len(each["keys"]), totals.shape[1]))
        counts.append(_part("fold_counts", keys=each["keys"], table=table))
    keys = {"totals": totals, "counted": counted, "skips_own_fold": out_of_fold, "version": 1}
    return _part("learned_lexicon", counts=counts, width=None, **keys)
