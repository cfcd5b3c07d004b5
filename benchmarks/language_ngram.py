"""NGramLanguageModel against KenLM on Penn Treebank: perplexity, fit, memory and scoring.

Needs the `kenlm` module, and `lmplz` on the PATH (built with CMake and Boost from the same source
archive). Linux only, for the memory figures. KenLM refuses "<unk>" in training text, so both get
it as an ordinary word.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import kenlm
import numpy as np
from reporting import print_machine, print_table, verdict

from skrnn.datasets import fetch_ptb
from skrnn.language import NGramLanguageModel

N_FITS, N_SCORINGS = 5, 25

# Runs in a process of its own, as lmplz does. It prints the seconds to fit, and then to write.
OUR_FIT = """
import sys, time
from skrnn.language import NGramLanguageModel
start = time.perf_counter()
model = NGramLanguageModel(order=int(sys.argv[1])).fit(open(sys.argv[2]))
fitted = time.perf_counter()
model.to_arpa(sys.argv[3])
print(fitted - start, time.perf_counter() - fitted)
"""


def run(*command):
    """The command's output, its seconds, and its peak resident memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return output, time.perf_counter() - start, usage.ru_maxrss / 1024


def fit_both(order, text, folder):
    """Leaves each one's ARPA file in the folder. Returns their seconds and peak memory."""
    arguments = "-o", str(order), "-S", "1G", "-T", folder, "--text", text
    _, their_time, their_memory = run("lmplz", *arguments, "--arpa", folder / "kenlm.arpa")
    output, _, our_memory = run(
        sys.executable, "-c", OUR_FIT, str(order), text, folder / "ours.arpa"
    )
    return their_time, their_memory, *map(float, output.split()), our_memory


def load(path):
    config = kenlm.Config()
    config.show_progress = False
    return kenlm.Model(str(path), config)


def kenlm_log_probs(model, lines):
    return np.log(10) * np.array([p for line in lines for p, _, _ in model.full_scores(line)])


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
        # First, while this process is small: a child's peak memory starts from its parent's.
        fits = np.median([fit_both(5, folder / "train", folder) for _ in range(N_FITS)], axis=0)
        accuracy = []
        for order in (5, 3):
            if order != 5:
                fit_both(order, folder / "train", folder)
            ours, theirs = NGramLanguageModel(order=order).fit(train), load(folder / "kenlm.arpa")
            log_probs = np.concatenate(ours.token_log_probs(test))
            perplexities = np.exp([-kenlm_log_probs(theirs, test).mean(), -log_probs.mean()])
            gap = np.abs(kenlm_log_probs(load(folder / "ours.arpa"), test) - log_probs).max()
            met = verdict(np.ptp(perplexities) <= 0.05 and gap <= 1e-4)
            accuracy.append((order, *perplexities.round(3), f"{gap:.1e}", met))
            if order == 5:
                speeds = len(log_probs) / scoring_times(theirs, ours, test)
                reading = [
                    timeit.timeit(lambda read=read: read(folder / "kenlm.arpa"), number=1)
                    for read in (load, NGramLanguageModel.from_arpa)
                ]
    header = "order", "KenLM", "skrnn", "KenLM on our file: largest gap a token", "target"
    print_table(header, accuracy)
    print_table(["order 5", "KenLM", "skrnn", "ratio", "target"], costs(fits, speeds, reading))


def scoring_times(theirs, ours, lines):
    """Median seconds from strings to scores, taking turns."""
    calls = (lambda: [theirs.score(line) for line in lines], lambda: ours.score_samples(lines))
    rounds = [[timeit.timeit(call, number=1) for call in calls] for _ in range(N_SCORINGS)]
    return np.array([statistics.median(times) for times in zip(*rounds, strict=True)])


def costs(fits, speeds, reading):
    their_time, their_memory, fit_time, write_time, our_memory = fits
    for name, theirs, ours, target in [
        ("fit, s", their_time, fit_time, ("at most 1", fit_time <= their_time)),
        ("fit and write ARPA, s", their_time, fit_time + write_time, None),
        (
            "peak memory, MB",
            their_memory,
            our_memory,
            ("at most 2", our_memory <= 2 * their_memory),
        ),
        (
            "million tokens scored a second",
            *speeds / 1e6,
            ("at least 0.5", speeds[1] >= speeds[0] / 2),
        ),
        ("read ARPA, s", *reading, None),
    ]:
        outcome = f"{target[0]}: {verdict(target[1])}" if target else ""
        yield name, f"{theirs:.3g}", f"{ours:.3g}", f"{ours / theirs:.2f}", outcome


if __name__ == "__main__":
    main()
