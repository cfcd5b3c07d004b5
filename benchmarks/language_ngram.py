"""NGramLanguageModel against KenLM on Penn Treebank: perplexity, fit, memory and scoring.

Needs the `kenlm` module, and `lmplz` on the PATH (built with CMake and Boost from the same
source archive). KenLM refuses "<unk>" in training text, so both get it as an ordinary word.
"""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from timeit import timeit

import kenlm
import numpy as np
from reporting import print_machine, print_table, verdict

from skrnn import NGramLanguageModel
from skrnn.datasets import fetch_ptb

N_FITS, N_SCORINGS = 3, 25

# A process's peak memory starts from its parent's, so each is started by this small one.
MEASURE = """
import resource, subprocess, sys, time
from peak_memory import peak_bytes
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, peak_bytes(resource.RUSAGE_CHILDREN) / 2**20)
"""

OUR_FIT = """
import sys, time
from peak_memory import peak_bytes
from skrnn import NGramLanguageModel
imported = peak_bytes() / 2**20
start = time.perf_counter()
model = NGramLanguageModel(order=5).fit(open(sys.argv[1]))
fitted = time.perf_counter()
model.to_arpa(sys.argv[2])
print(imported, fitted - start, time.perf_counter() - start)
"""


def measured(*command):
    """The numbers that the command prints, then its seconds and its peak resident MB."""
    output = subprocess.check_output(
        [sys.executable, "-c", MEASURE, *command], cwd=Path(__file__).parent
    )
    return [float(number) for number in output.split()]


def lmplz(folder, order, budget="1G"):
    """It sorts on disk to keep to its budget, by default 80% of the machine's memory."""
    files = "-T", folder, "--text", folder / "train", "--arpa", folder / f"kenlm{order}.arpa"
    return measured("lmplz", "-o", str(order), "-S", budget, *files)


def load(path):
    config = kenlm.Config()
    config.show_progress = False
    return kenlm.Model(str(path), config)


def kenlm_log_probs(path, lines):
    model = load(path)
    return np.log(10) * np.array([p for line in lines for p, _, _ in model.full_scores(line)])


def compared(name, theirs, ours, at_most=None, at_least=None):
    ratio, target = ours / theirs, ""
    if at_most:
        target = f"at most {at_most}: {verdict(ratio <= at_most)}"
    if at_least:
        target = f"at least {at_least}: {verdict(ratio >= at_least)}"
    return name, f"{theirs:.3g}", f"{ours:.3g}", f"{ratio:.2f}", target


def fitting(folder):
    our_fit = sys.executable, "-c", OUR_FIT, folder / "train", folder / "ours.arpa"
    rounds = [
        [*lmplz(folder, 5), *lmplz(folder, 5, "100M"), *measured(*our_fit)] for _ in range(N_FITS)
    ]
    seconds, memory, _, least_memory, imported, fit, fit_and_write, _, peak = np.median(rounds, 0)
    yield compared("fit, s", seconds, fit, at_most=1)
    yield compared("fit and write ARPA, s", seconds, fit_and_write)
    yield compared("peak memory, MB; lmplz -S 1G", memory, peak, at_most=2)
    yield compared("peak memory, MB; lmplz -S 100M", least_memory, peak)
    yield compared("the same, less Python and its imports", least_memory, peak - imported)


def scoring(path, lines):
    readers = load, NGramLanguageModel.from_arpa
    models = []
    yield compared(
        "read ARPA, s", *(timeit(lambda r=r: models.append(r(path)), number=1) for r in readers)
    )
    theirs, ours = models
    calls = (lambda: [theirs.score(line) for line in lines], partial(ours.score_samples, lines))
    seconds = np.median([[timeit(call, number=1) for call in calls] for _ in range(N_SCORINGS)], 0)
    n_events = sum(len(line.split()) + 1 for line in lines)
    yield compared("million tokens scored a second", *(n_events / seconds / 1e6), at_least=0.5)


def perplexities(folder, train, test):
    for order in (3, 5):
        lmplz(folder, order)
        model = NGramLanguageModel(order=order).fit(train)
        model.to_arpa(folder / "ours.arpa")
        ours = np.concatenate(model.token_log_probs(test))
        theirs = kenlm_log_probs(folder / f"kenlm{order}.arpa", test)
        both = np.exp([-theirs.mean(), -ours.mean()])
        gap = np.abs(kenlm_log_probs(folder / "ours.arpa", test) - ours).max()
        yield order, *both.round(3), f"{gap:.1e}", verdict(np.ptp(both) <= 0.05 and gap <= 1e-4)


def main():
    if not shutil.which("lmplz"):
        sys.exit("lmplz is not on the PATH.")
    print_machine()
    train, test = (
        [line.replace("<unk>", "_unk_") for line in fetch_ptb(subset)]
        for subset in ("train", "test")
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "train").write_text("\n".join(train) + "\n")
        header = "order", "KenLM", "skrnn", "KenLM on our file: largest gap a token", "target"
        print_table(header, perplexities(folder, train, test))
        costs = [*fitting(folder), *scoring(folder / "kenlm5.arpa", test)]
        print_table(["order 5", "KenLM", "skrnn", "ratio", "target"], costs)


if __name__ == "__main__":
    main()
