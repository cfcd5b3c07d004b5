"""InterpolatedLanguageModel: a weighted average of other language models' probabilities."""

from collections.abc import Collection, Iterable
from dataclasses import field, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Bunch

from skrnn._core.arrays import Floats, Ragged
from skrnn._core.callbacks import CallbackSupportMixin, single_task_fit
from skrnn._core.docstrings import estimator_class
from skrnn._core.estimator import fitted_model
from skrnn._core.parameters import check_parameters, draw_seed
from skrnn._core.rules import Fraction, Rule, Seed, is_real
from skrnn._core.threads import one_blas_thread
from skrnn._input.sequences import Kind
from skrnn.language._base import LanguageModel
from skrnn.language._codec import Codec, rows_for, settings_of, tokenizer_of
from skrnn.language._holdout import hold_out_text
from skrnn.language._mixture import Mixture, em_weights
from skrnn.language._symbols import FIRST_TOKEN, in_canonical_order, renumbering
from skrnn.language.ngram import NGramLanguageModel
from skrnn.text.tokens import Tokens
from skrnn.text.vocabulary import Vocabulary

Named = list[tuple[str, Any]]


def _is_named(value: object) -> bool:
    return (
        isinstance(value, list | tuple)
        and len(value) > 0
        and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in value)
        and all(isinstance(name, str) for name, _ in value)
    )


def _are_weights(value: Any) -> bool:
    is_list = isinstance(value, list | tuple) or np.ndim(value) == 1
    return is_list and all(is_real(weight) and weight >= 0 for weight in value) and any(value)


Members = Annotated[Named, Rule("a non-empty list of (name, language model) pairs", _is_named)]
MixtureWeights = Annotated[Any, Rule("a list of numbers >= 0, not all 0", _are_weights)]


@estimator_class()
class InterpolatedLanguageModel(CallbackSupportMixin, LanguageModel[Mixture]):
    """A language model that takes a weighted average of other models' probabilities.

    An n-gram model and an RNN make different errors, so their mixture is better than either. To
    adapt a general model to a domain, freeze it and mix it with a model fitted on a small text from
    that domain.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The named members of the mixture. Each is an `NGramLanguageModel`, an `RNNLanguageModel`, or
        any fitted language model in a `sklearn.frozen.FrozenEstimator`. All must have the same
        tokenisation. The mixture knows every member's words. A frozen member is not refitted, and
        the others add its words to their own. Set a member's parameters with ``name__parameter``.
    weights : list of float or None, default=$
        The members' weights, which are normalised to sum to 1. If None, expectation-maximisation
        finds the weights that maximise the likelihood of the validation set.
    validation_fraction : "auto" or float, default=$
        The fraction of tokens held out as the validation set, unless `X_val` or `weights` is given.
        ``"auto"`` is a tenth, up to 20,000 tokens. RNN members also use this set for early
        stopping, and n-gram members are refitted on all of `X` once the weights are chosen. If
        every member is frozen, all of `X` is the validation set.
    random_state : int, RandomState or None, default=$
        Controls the validation split. It does not affect the members' own `random_state`.

    Attributes
    ----------
    weights_ : ndarray of shape (n_estimators,)
        The weight of each member.
    estimators_ : list of estimators
        The fitted members.
    named_estimators_ : Bunch
        The fitted members, by name.

    Examples
    --------
    >>> from skrnn import InterpolatedLanguageModel, NGramLanguageModel
    >>> members = [("short", NGramLanguageModel(order=1)), ("long", NGramLanguageModel(order=3))]
    >>> model = InterpolatedLanguageModel(members)
    >>> model = model.fit(["we are here", "we do sing"], X_val=["we are here"])
    >>> model.weights_.round(2)
    array([0., 1.])
    """

    estimators: Members = field(kw_only=False)
    weights: MixtureWeights | None = None
    validation_fraction: Literal["auto"] | Fraction = "auto"
    random_state: Seed = None

    def fit(self, X: Any, y: Any = None, *, X_val: Any = None, y_val: Any = None) -> Self:
        """Fit the members on `X`, and their weights on a validation set.

        Parameters
        ----------
        X : list, array-like, iterable or open text file
            The training sequences: strings, lists of tokens or sequences of integers.
        X_val : list, array-like or None, default=None
            The validation sequences. If None and `weights` is None, part of `X` is held out.
        """
        check_parameters(self)
        _check_members(self.estimators, reserved=self.get_params(deep=False).keys())
        if self.weights is not None and len(self.weights) != len(self.estimators):
            raise ValueError(
                f"There are {len(self.estimators)} estimators, but {len(self.weights)} weights. "
                "Pass one weight per estimator."
            )
        codecs = _frozen_codecs(self.estimators).values()
        return self._fit(rows_for(X, *codecs), y, X_val=rows_for(X_val, *codecs), y_val=y_val)

    @single_task_fit
    def _fit(self, X: Any, y: Any, X_val: Any, y_val: Any) -> Self:
        named = [(name, clone(member)) for name, member in self.estimators]
        names, members = [name for name, _ in named], [member for _, member in named]
        codec, tokens = _read_for_members(self, named, X)
        frozen, counts = _frozen_codecs(named), tokens.counts()
        known = _all_tokens(frozen.values())
        unfrozen = {m: codec.with_vocabulary(counts, m, known) for n, m in named if n not in frozen}
        vocabulary = Vocabulary(known | _all_tokens(unfrozen.values()))
        codec = replace(codec, vocabulary=vocabulary)

        def fit_member(member: Any, *texts: Ragged | None) -> None:
            ids = renumbering(vocabulary, unfrozen[member].vocabulary)
            member._fit_text(unfrozen[member], *(t and t.with_values(ids[t.values]) for t in texts))

        train = text = in_canonical_order(codec.encode(tokens))
        val = self._validation_text(codec, X_val)
        if val is None and self.weights is None:
            val, n_known = text, FIRST_TOKEN + len(known)
            if unfrozen:
                rng = np.random.default_rng(draw_seed(self.random_state))
                train, val = hold_out_text(text, self.validation_fraction, rng, n_known)
        for member in unfrozen:
            fit_member(member, train, val)
        weights = np.ones(len(members)) if self.weights is None else np.array(self.weights, float)
        mixture = Mixture(codec, names, members, weights / weights.sum())
        if self.weights is None and val is not None:
            with one_blas_thread():
                weights = em_weights(mixture.member_log_probs(val))
            mixture = replace(mixture, weights=weights)
        for member in unfrozen:
            if train is not text and isinstance(member, NGramLanguageModel):
                fit_member(member, text, None)
        self._model = mixture
        return self

    @property
    def weights_(self) -> Floats:
        return fitted_model(self).weights

    @property
    def estimators_(self) -> list[Any]:
        return list(fitted_model(self).members)

    @property
    def named_estimators_(self) -> Bunch:
        members = self.estimators_
        return Bunch(**dict(zip(self._model.names, members, strict=True)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters: if `deep`, also each member, and its own as ``name__parameter``."""
        params = super().get_params(deep=False)
        if deep and _is_named(self.estimators):
            for name, member in self.estimators:
                own = member.get_params() if hasattr(member, "get_params") else {}
                params |= {name: member} | {f"{name}__{key}": value for key, value in own.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, a member as ``name=model``, or a member's as ``name__parameter``."""
        self.estimators = params.pop("estimators", self.estimators)
        if _is_named(self.estimators) and any(name in params for name, _ in self.estimators):
            self.estimators = [(name, params.pop(name, old)) for name, old in self.estimators]
        return super().set_params(**params)


def _all_tokens(codecs: Iterable[Codec]) -> dict[Any, None]:
    return dict.fromkeys(token for codec in codecs for token in codec.vocabulary.numbers)


def _check_members(named: Named, reserved: Collection[str]) -> None:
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


def _frozen_codecs(named: Named) -> dict[str, Codec]:
    frozen = ((name, member) for name, member in named if isinstance(member, FrozenEstimator))
    return {name: fitted_model(member.estimator).codec for name, member in frozen}


def _read_for_members(mixture: Any, named: Named, X: Any) -> tuple[Codec, Tokens]:
    """Read X with the members' tokenizer. The codec has no vocabulary yet."""
    frozen = _frozen_codecs(named)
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
