"""NGramLanguageModel against KenLM on Penn Treebank: perplexity, fit, memory, files and scoring.

Needs the `kenlm` module, and `lmplz` on the PATH. pip does not install that program, but the same
source archive builds it, given CMake and Boost (on Debian, `apt install cmake libboost-all-dev`):

    pip download --no-deps --no-binary kenlm kenlm
    tar xf kenlm-*.tar.gz && cd kenlm-*/
    cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build --target lmplz
    export PATH=$PWD/build/bin:$PATH

Fits are timed by the clock, so that lmplz gains from its threads; ours leaves out starting Python
and its imports. Reading and scoring run on one thread in both, and are in CPU time. KenLM refuses
"<unk>" in training text, so both get it as an ordinary word.
"""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from time import process_time
from timeit import timeit

import kenlm
import numpy as np
from reporting import print_machine, print_table, verdict

from skrnn import NGramLanguageModel
from skrnn.datasets import fetch_ptb

N_FITS, N_READS, N_SCORINGS = 5, 5, 25
BUDGETS = "100M", "300M", "1G"
"""For lmplz. It sorts on disk to keep to a small one, and takes time to set up a large one."""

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
    theirs, ours = [], []
    for _ in range(N_FITS):
        theirs.append([lmplz(folder, 5, budget) for budget in BUDGETS])
        ours.append(measured(*our_fit))
    seconds, memory = np.median(theirs, 0).T
    imported, fit, fit_and_write, _, peak = np.median(ours, 0)
    fastest = f"lmplz at its fastest, -S {BUDGETS[seconds.argmin()]}"
    yield compared(f"fit and write ARPA, s; {fastest}", seconds.min(), fit_and_write, at_most=1)
    yield compared("the same, with our fit alone", seconds.min(), fit)
    yield compared(f"peak memory, MB; lmplz -S {BUDGETS[-1]}", memory[-1], peak, at_most=2)
    yield compared(f"peak memory, MB; lmplz -S {BUDGETS[0]}", memory[0], peak)
    yield compared("the same, less Python and its imports", memory[0], peak - imported)


def seconds_of(function, argument):
    return timeit(partial(function, argument), timer=process_time, number=1)


def reading(path):
    readers = load, NGramLanguageModel.from_arpa
    rounds = [[seconds_of(read, path) for read in readers] for _ in range(N_READS)]
    yield compared("read ARPA, s", *np.median(rounds, 0), at_most=2)


def scoring(path, lines):
    """KenLM's module takes only strings. Tokens are made anew, since Python keeps their hashes."""
    theirs, ours = load(path), NGramLanguageModel.from_arpa(path)
    rounds = [
        [
            seconds_of(lambda X: [theirs.score(line) for line in X], lines),
            seconds_of(ours.score_samples, lines),
            seconds_of(ours.score_samples, [line.split() for line in lines]),
        ]
        for _ in range(N_SCORINGS)
    ]
    n_events = sum(len(line.split()) + 1 for line in lines)
    peer, strings, tokens = n_events / np.median(rounds, 0) / 1e6
    yield compared("million tokens scored a second", peer, strings, at_least=1)
    yield compared("the same, ours from lists of tokens", peer, tokens, at_least=1)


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
        path = folder / "kenlm5.arpa"
        costs = [*fitting(folder), *reading(path), *scoring(path, test)]
        print_table(["order 5", "KenLM", "skrnn", "ratio", "target"], costs)


if __name__ == "__main__":
    main()
