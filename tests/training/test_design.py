"""The limits that keep an estimator a choice of parts. import-linter holds the imports."""

import inspect
import re
from pathlib import Path

from skrnn import inspection
from skrnn._features.base import Featurizer
from skrnn._heads.base import Head
from skrnn._nn.layer import Layer
from skrnn._training.model import Model
from skrnn.language._base import LanguageModel


def shared_bases(task):
    return [base for base in task.estimator.__mro__[1:] if base.__module__.startswith("skrnn.")]


def test_an_estimator_overrides_no_more_than_the_five_hooks(task):
    inherited = {name for base in shared_bases(task) for name in vars(base)}
    overridden = {name for name in inherited & vars(task.estimator).keys() if name[0] == "_"}
    hooks = {name for name in overridden if not name.startswith(("__", "_abc_"))}
    assert "_head" in hooks or "_auto" in hooks
    if issubclass(task.estimator, LanguageModel):  # which has no y, head or featurizers to choose
        assert hooks <= {"_auto", "_predictor"}
    else:
        assert hooks <= {"_read_y", "_head", "_featurizers", "_network", "_auto"}


def test_no_base_class_knows_of_a_lexicon_or_a_words_spelling(task):
    for base in [*shared_bases(task), Model, Featurizer, Head, Layer]:
        source = inspect.getsource(inspect.getmodule(base)).lower()
        assert not re.search(r"lexicon|spelling|word.s shape|is_shape", source), base


def test_inspection_reads_no_private_attribute():
    for path in Path(inspection.__file__).parent.glob("*.py"):
        code = re.sub(r"(?m)^from .*", "", path.read_text("utf-8"))
        assert not re.findall(r"(?<!\bself)\._[a-z]\w*", code), path.name
