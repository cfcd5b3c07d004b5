"""An order-5 model of the 50,000 IMDB reviews: time and memory from a list, a file and a Dask bag.

Each fit has a fresh process. Its memory is the peak resident size, less the size just before `fit`,
over the words of the text. `lmplz` runs beside them if it is on the PATH; it also writes its file.
"""

import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from peak_memory import peak_bytes

ORDER, MAX_BYTES_PER_TOKEN, N_PARTITIONS = 5, 60, 4
FORMS = {"list": "a list", "file": "an open file", "bag": "a bag, two Dask workers"}


def in_fresh_process(*arguments):
    """A process's peak starts from its parent's, so this one imports and holds next to nothing."""
    output = subprocess.check_output([sys.executable, __file__, *map(str, arguments)])
    return json.loads(output)


def write_text(path):
    from local_data import imdb

    lines = [" ".join(text.split()) for subset in ("train", "test") for text in imdb(subset)[0]]
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return sum(len(line.split()) for line in lines)


def fit(path, form):
    import joblib
    import psutil

    from skrnn import NGramLanguageModel

    def resident():
        return psutil.Process().memory_info().rss

    with ExitStack() as stack:
        X, client = stack.enter_context(path.open(encoding="utf-8")), None
        if form == "list":
            X = list(X)
        if form == "bag":
            import dask.bag
            from distributed import Client, LocalCluster

            cluster = LocalCluster(
                2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            )
            client = stack.enter_context(Client(stack.enter_context(cluster)))
            client.run(exec, "import skrnn")
            workers_before = client.run(resident)
            X = dask.bag.read_text(path, blocksize=path.stat().st_size // N_PARTITIONS + 1)
        before, start = resident(), time.perf_counter()
        model = NGramLanguageModel(order=ORDER).fit(X)
        result = {"seconds": time.perf_counter() - start, "bytes": peak_bytes() - before}
        if client:
            peaks = client.run(peak_bytes)
            result["worker"] = max(peaks[name] - workers_before[name] for name in peaks)
    return result | {"n_ngrams": sum(model.n_ngrams_), "hash": joblib.hash(model)}


def lmplz(path, budget):
    """It sorts on disk to keep to its budget."""
    files = "-T", path.parent, "--text", path, "--arpa", path.with_suffix(".arpa")
    start = time.perf_counter()
    command = "lmplz", "-o", str(ORDER), "-S", budget, "--skip_symbols", *files
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    return {"seconds": time.perf_counter() - start, "bytes": peak_bytes(resource.RUSAGE_CHILDREN)}


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "reviews.txt")
        n_tokens = in_fresh_process("write_text", path)
        ours = {form: in_fresh_process("fit", path, form) for form in FORMS}
        budgets = ("1G", "200M") if shutil.which("lmplz") else ()
        theirs = {budget: in_fresh_process("lmplz", path, budget) for budget in budgets}

    from reporting import print_machine, print_table, verdict

    def costs(result):
        size = result["bytes"]
        return f"{result['seconds']:.1f}", f"{size / 1e6:.0f}", f"{size / n_tokens:.1f}"

    rows = []
    for form, result in ours.items():
        is_small = result["bytes"] < MAX_BYTES_PER_TOKEN * n_tokens
        targets = [] if form == "bag" else [f"under {MAX_BYTES_PER_TOKEN}: {verdict(is_small)}"]
        if form != "list":
            targets.append(f"the list's model: {verdict(result['hash'] == ours['list']['hash'])}")
        rows.append((FORMS[form], *costs(result), "; ".join(targets)))
    rows += [(f"lmplz -S {budget}", *costs(result), "") for budget, result in theirs.items()]
    print_machine()
    print(f"{n_tokens:,} tokens, {ours['list']['n_ngrams']:,} n-grams")
    print_table([f"order {ORDER}", "s", "peak MB", "bytes per token", "target"], rows)
    print(
        "\nThe bag's row is for the calling process, which also runs Dask's scheduler. "
        f"The busier worker grew by {ours['bag']['worker'] / 1e6:.0f} MB."
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        step, path, *rest = sys.argv[1:]
        steps = {"write_text": write_text, "fit": fit, "lmplz": lmplz}
        print(json.dumps(steps[step](Path(path), *rest)))
    else:
        main()
