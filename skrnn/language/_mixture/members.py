"""Check that the members of a mixture can be mixed, and read X as they all would."""

from collections.abc import Collection
from typing import Any

from sklearn.frozen import FrozenEstimator

from skrnn._core.estimator import fitted_model
from skrnn._core.parameters import check_parameters
from skrnn._input.sequences import Kind
from skrnn.language._base import LanguageModel
from skrnn.language._codec import Codec, settings_of, tokenizer_of
from skrnn.text.tokens import Tokens

Named = list[tuple[str, Any]]


def check_members(named: Named, reserved: Collection[str]) -> None:
    """Raise a ValueError for a bad name, member or parameter, before any member is trained."""
    names = [name for name, _ in named]
    for name, member in named:
        if names.count(name) > 1 or name in reserved or "__" in name:
            raise ValueError(
                f"A member cannot be named {name!r}: a name must be unique, must not contain "
                f"'__', and must not be one of {sorted(reserved)}."
            )
        if isinstance(member, FrozenEstimator) and isinstance(member.estimator, LanguageModel):
            continue
        if isinstance(member, FrozenEstimator) or not hasattr(member, "_fit_text"):
            raise ValueError(
                f"The member {name!r} must be an NGramLanguageModel, an RNNLanguageModel, or a "
                f"fitted language model in a FrozenEstimator; got {member!r:.80}."
            )
        check_parameters(member)
        if hasattr(member, "_model") and member._model.codec.fitted_kind is None:
            raise ValueError(
                f"The member {name!r} was loaded from an ARPA file, and fitting would discard its "
                "n-grams. Wrap it in sklearn.frozen.FrozenEstimator."
            )


def frozen_codecs(named: Named) -> dict[str, Codec]:
    frozen = ((name, member) for name, member in named if isinstance(member, FrozenEstimator))
    return {name: fitted_model(member.estimator).codec for name, member in frozen}


def read_for_members(mixture: Any, named: Named, X: Any) -> tuple[Codec, Tokens]:
    """Read X with the members' tokenizer. The codec has no vocabulary yet."""
    frozen = frozen_codecs(named)
    # A frozen member may be from an earlier release. The others then use its word rules.
    rules = [(codec.tokenizer.version, codec.tokenizer.normalises) for codec in frozen.values()]
    tokenizers = {name: codec.tokenizer for name, codec in frozen.items()}
    tokenizers |= {n: tokenizer_of(m, *next(iter(rules), ())) for n, m in named if n not in frozen}
    (first, tokenizer), *others = tokenizers.items()
    for name, other in others:
        for setting, value in settings_of(other).items():
            if value != settings_of(tokenizer)[setting]:
                raise ValueError(
                    f"The members {first!r} and {name!r} differ in {setting}, so their tokens "
                    "differ. Use the same setting for every member."
                )
    codec, tokens = Codec.first_read(mixture, X, tokenizer)
    for name, fitted in frozen.items():
        if (fitted.kind is Kind.IDS) != (codec.kind is Kind.IDS):
            raise ValueError(
                f"The frozen member {name!r} expects {fitted.kind.value}, but X contains "
                f"{codec.kind.value}."
            )
    return codec, tokens
