"""Training tokens per second, beside PyTorch: the same network on the same batches.

The network is an embedding of 64, a BiLSTM of 64, max pooling and a softmax, with dropout,
clipping and Adam; neither side has the lexicon or weight averaging. Each contender's time runs
from the token ids to the updated weights, and the contenders take turns, the best round counting.
On two cores PyTorch has two threads, and skrnn two shards in two processes. "padded" is the faster
of PyTorch's sparse and dense embeddings.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain
from timeit import repeat, timeit

import numpy as np
import torch
from local_data import imdb
from reporting import print_machine, print_table, verdict
from threadpoolctl import threadpool_limits
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from skrnn import RNNSentimentClassifier
from skrnn._core.estimator import fitted_model
from skrnn._nn.types import Training
from skrnn._training.auto import Auto
from skrnn._training.shards import descend_in_shards
from skrnn._training.trainer import Schedule, Trainer
from skrnn.datasets import fetch_sst2

WIDTH, DROPOUT, WORD_DROPOUT, RATE, MAX_NORM = 64, 0.5, 0.2, 0.003, 5.0
ROUNDS, CORES = 3, (1, 2)
# Two directions, four gates, two products a gate, each taken once forward and twice backward.
FLOPS_A_TOKEN = 2 * 4 * 2 * 3 * (2 * WIDTH**2)


class TorchClassifier(nn.Module):
    def __init__(self, n_words: int, packed: bool, sparse: bool) -> None:
        super().__init__()
        self.packed = packed
        self.embedding = nn.Embedding(n_words + 1, WIDTH, padding_idx=0, sparse=sparse)
        self.lstm = nn.LSTM(WIDTH, WIDTH, bidirectional=True)
        self.output = nn.Linear(2 * WIDTH, 2)

    def forward(self, rows: list[torch.Tensor]) -> torch.Tensor:
        ids = pad_sequence(rows)
        kept = ids * (torch.rand(ids.shape) >= WORD_DROPOUT)
        inputs = nn.functional.dropout(self.embedding(kept), DROPOUT)
        if self.packed:
            inputs = pack_padded_sequence(inputs, list(map(len, rows)), enforce_sorted=False)
            states, _ = pad_packed_sequence(self.lstm(inputs)[0], padding_value=-1.0)
        else:
            # The padding is not even masked: the fastest set-up, if not quite the same function.
            states, _ = self.lstm(inputs)
        return self.output(nn.functional.dropout(states.max(dim=0).values, DROPOUT))


def torch_epoch(ids, labels, n_words, batches, packed, sparse) -> Callable[[], None]:
    model = TorchClassifier(n_words, packed, sparse)
    table, *rest = model.parameters()
    optimizers = [torch.optim.Adam(rest if sparse else [table, *rest], RATE, fused=True)]
    if sparse:
        optimizers.append(torch.optim.SparseAdam([table], RATE))
    rows = [torch.from_numpy(row.astype(np.int64) + 1) for row in ids]
    labels = torch.from_numpy(labels)

    def run() -> None:
        for batch in batches:
            model.zero_grad()
            nn.functional.cross_entropy(model([rows[i] for i in batch]), labels[batch]).backward()
            if sparse:
                table.grad = table.grad.coalesce()
            parts = [table.grad.values() if sparse else table.grad, *(p.grad for p in rest)]
            norm = nn.utils.get_total_norm(parts)
            if norm > MAX_NORM:
                for part in parts:
                    part *= MAX_NORM / norm
            for optimizer in optimizers:
                optimizer.step()

    return run


def our_epochs(texts: list[str], y: np.ndarray, n_batches: int) -> tuple[dict, tuple]:
    """An epoch for one core and for two; and the ids, labels, vocabulary size and batches."""
    model = RNNSentimentClassifier(
        learned_lexicon=False, average=False, hidden_size=WIDTH, embedding_size=WIDTH,
        learning_rate_init=RATE, max_grad_norm=MAX_NORM, random_state=0,
    )  # fmt: skip
    classes, labels = np.unique(y, return_inverse=True)
    parts = fitted_model(model.partial_fit(texts[:64], y[:64], classes=classes))
    column, rng = parts.column(parts.read(model, texts)), np.random.default_rng(0)
    parts = parts.fit_inputs(column, model, share=1)
    objective = parts.objective(column, labels, np.ones(len(y)))
    batches = objective.batches(32, rng)[:n_batches]
    rates, scale = np.full(n_batches, RATE), n_batches / sum(map(len, batches))
    schedule = Schedule(objective, batches, rates, Training(rng, DROPOUT, WORD_DROPOUT), scale)
    epochs = {}
    for n_cores in CORES:
        model.set_params(n_shards=n_cores, n_jobs=n_cores)
        config = Auto().config(model, objective, embeds=True, partial=True, seed=0, epochs_done=0)
        descend = Trainer.descend if n_cores == 1 else descend_in_shards
        epochs[n_cores] = partial(descend, Trainer(parts.weights, config, None), schedule, int)
    vocabulary = parts.featurizers[0].vocabulary
    return epochs, (list(vocabulary.encode(column)), labels, len(vocabulary), batches)


def compare(
    name: str, texts: list[str], y: np.ndarray, n_batches: int, thin: int
) -> Iterator[list]:
    """The packed set-up is slow on long texts, and gets every `thin`th batch by length."""
    epochs, (ids, labels, n_words, batches) = our_epochs(texts, y, n_batches)
    task = partial(torch_epoch, ids, labels, n_words)
    fewer = sorted(batches, key=lambda batch: len(ids[batch[0]]))[thin // 2 :: thin]
    for n_cores in CORES:
        torch.set_num_threads(n_cores)
        contenders = {
            "skrnn": (epochs[n_cores], batches),
            "packed": (task(fewer, packed=True, sparse=True), fewer),
            "sparse": (task(batches, packed=False, sparse=True), batches),
            "dense": (task(batches, packed=False, sparse=False), batches),
        }
        speeds = dict.fromkeys(contenders, 0.0)
        for _ in range(ROUNDS):
            for contender, (run, its_batches) in contenders.items():
                n_tokens = sum(len(ids[row]) for batch in its_batches for row in batch)
                speeds[contender] = max(speeds[contender], n_tokens / timeit(run, number=1))
        ours, packed = speeds["skrnn"], speeds["packed"]
        padded = max(speeds["sparse"], speeds["dense"])
        leads = judged(ours / packed, aims=(1.5, 2)), judged(ours / padded, aims=(1, 1.25))
        share = f"{ours * FLOPS_A_TOKEN / (n_cores * sgemm_rate()):.0%}"
        yield [name, n_cores, *(f"{s:,.0f}" for s in (ours, packed, padded)), *leads, share]


def judged(lead: float, aims: tuple[float, float]) -> str:
    return f"{lead:.2f}x; " + ", ".join(f"{aim}x {verdict(lead >= aim)}" for aim in aims)


@cache
def sgemm_rate() -> float:
    square = np.ones((1024, 1024), np.float32)
    return 2 * 1024**3 / min(repeat(lambda: square @ square, number=1, repeat=20))


def main() -> None:
    print_machine()
    header = ["data", "cores", "skrnn", "packed", "padded", "over packed", "over padded", "sgemm"]
    with threadpool_limits(1, "blas"):
        print(f"sgemm: {sgemm_rate() / 1e9:.0f} GFLOPS a core")
        sentences = compare("SST-2", *fetch_sst2(), n_batches=216, thin=1)
        documents = compare("IMDB", *imdb("train"), n_batches=64, thin=16)
        print_table(header, chain(sentences, documents))


if __name__ == "__main__":
    main()
