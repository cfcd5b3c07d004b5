"""No model waits for another."""

import functools
import importlib
import pkgutil

import skrnn


def test_no_module_uses_the_cached_property_that_locks_in_python_3_11():
    names = [each.name for each in pkgutil.walk_packages(skrnn.__path__, "skrnn.")]
    modules = map(importlib.import_module, names)
    used = {module.__name__: getattr(module, "cached_property", None) for module in modules}
    assert [name for name, each in used.items() if each is functools.cached_property] == []
