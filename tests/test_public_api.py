"""What holds for every estimator, and every other name, that the package exports."""

import ast
import dataclasses
import inspect
import pickle
import pkgutil
import pydoc
import re

import pytest

import skrnn
from skrnn import semi_supervised
from skrnn._persistence.parts import FORMAT_VERSION

ESTIMATORS = [getattr(skrnn, name) for name in skrnn.__all__]
ESTIMATORS += [getattr(semi_supervised, name) for name in semi_supervised.__all__]
MODULES = [f"skrnn.{m.name}" for m in pkgutil.iter_modules(skrnn.__path__) if m.name[0] != "_"]
PUBLIC = {
    name: getattr(module, name)
    for module in [skrnn, *map(pkgutil.resolve_name, MODULES)]
    for name in module.__all__
}


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_docstring_describes_exactly_the_parameters(estimator):
    section = re.search(r"Parameters\n-+\n(.*?)\n\n\w", inspect.getdoc(estimator), re.DOTALL)[1]
    described = ", ".join(re.findall(r"^(\w[\w, ]*) :", section, re.MULTILINE)).split(", ")
    assert sorted(described) == sorted(inspect.signature(estimator).parameters)
    assert "default=$" not in section


@pytest.mark.parametrize("name", PUBLIC)
def test_a_documented_default_is_the_real_one(name):
    thing = PUBLIC[name]
    methods = inspect.getmembers(thing, inspect.isfunction) if inspect.isclass(thing) else []
    for each in [thing, *(method for key, method in methods if key[0] != "_")]:
        if each.__module__.startswith("skrnn"):
            for key, text in re.findall(r"^(\w+) : .*default=(.*)", inspect.getdoc(each), re.M):
                assert ast.literal_eval(text) == inspect.signature(each).parameters[key].default


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_no_declared_parameter_is_lost_to_a_missing_decorator(estimator):
    fields = {field.name: field.default for field in dataclasses.fields(estimator)}
    for base in estimator.__mro__:
        if base.__module__.startswith("skrnn"):
            assert {name for name in inspect.get_annotations(base) if name[0] != "_"} <= set(fields)
    assert all(getattr(estimator, name, default) == default for name, default in fields.items())


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_module_that_a_pickle_names_is_public(estimator):
    assert "._" not in estimator.__module__


def test_a_newer_format_is_refused_by_name(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("skrnn._persistence.parts.FORMAT_VERSION", FORMAT_VERSION + 1)
        saved = pickle.dumps(skrnn.RNNRegressor())
    with pytest.raises(
        ValueError, match=f"RNNRegressor was saved in .* format {FORMAT_VERSION + 1}"
    ):
        pickle.loads(saved)


@pytest.mark.parametrize(
    "cls", [*map(vars(skrnn).get, skrnn.__all__), skrnn.text.ContextualVectors]
)
def test_help_shows_a_plain_signature(cls):
    signature = str(inspect.signature(cls))
    assert ":" not in signature
    assert f"{cls.__name__}{signature}" in pydoc.plain(pydoc.render_doc(cls))
