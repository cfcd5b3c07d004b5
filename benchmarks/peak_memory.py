"""The most memory that a process has held. It imports nothing that would add to that."""

import resource
import sys


def peak_bytes(who: int = resource.RUSAGE_SELF) -> int:
    # macOS counts in bytes, and Linux and the BSDs in units of 1,024.
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
