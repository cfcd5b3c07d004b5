"""What a process still holds."""

import gc


def strings_in_memory():
    """Every string that a live container refers to, directly or through untracked tuples."""
    gc.collect()
    pending = gc.get_referents(*gc.get_objects())
    while pending:
        item = pending.pop()
        if type(item) is str:
            yield item
        elif type(item) in (tuple, dict) and not gc.is_tracked(item):
            pending += item
