"""`cached_property` without a lock, as it is from Python 3.12.

Python 3.11's holds one lock for all the instances of a class. So one model would wait while another
computes its own value, and a process forked at that moment would wait for ever.
"""

import functools
from typing import TYPE_CHECKING, Any


class _Unlocked(functools.cached_property):
    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(self.attrname, self.func(instance))


if TYPE_CHECKING:  # mypy treats only this one as a property
    cached_property = functools.cached_property
else:
    cached_property = _Unlocked
