"""No model waits for another."""

import functools
import importlib
import inspect
import pkgutil

import skrnn


def test_no_class_uses_the_cached_property_that_locks_in_python_3_11():
    names = [each.name for each in pkgutil.walk_packages(skrnn.__path__, "skrnn.")]
    modules = list(map(importlib.import_module, names))
    used = {module.__name__: getattr(module, "cached_property", None) for module in modules}
    assert [name for name, each in used.items() if each is functools.cached_property] == []
    classes = {cls for module in modules for _, cls in inspect.getmembers(module, inspect.isclass)}
    ours = [cls for cls in classes if cls.__module__.startswith("skrnn.")]
    assert [cls for cls in ours if functools.cached_property in map(type, vars(cls).values())] == []
