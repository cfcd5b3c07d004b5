"""A whole fit of RNNLanguageModel's defaults on Penn Treebank, beside those of a git revision.

    python benchmarks/language_against_revision.py REVISION

It takes about 12 minutes. The two fits run at once, so a drift in the machine's speed falls on
both. Each is timed in CPU seconds.
"""

import json
import sys
import time

from reporting import print_machine, print_table, verdict
from revisions import before_and_now

from skrnn import RNNLanguageModel
from skrnn.datasets import fetch_ptb


def serve() -> None:
    train, dev = fetch_ptb("train"), fetch_ptb("dev")
    start = time.process_time()
    model = RNNLanguageModel(random_state=0).fit(train)
    seconds = time.process_time() - start
    print(json.dumps([model.n_iter_, round(seconds), round(model.perplexity(dev), 1)]))


def main(revision: str) -> None:
    print_machine()
    with before_and_now(__file__, revision) as workers:
        before, now = (json.loads(worker.stdout.readline()) for worker in workers)
    header = ["defaults", "epochs", "fit, s", "dev perplexity"]
    print_table(header, [[revision, *before], ["now", *now]])
    print(f"\nNo slower than {revision}: {verdict(now[1] <= before[1])}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    serve() if sys.argv[1] == "--serve" else main(sys.argv[1])
