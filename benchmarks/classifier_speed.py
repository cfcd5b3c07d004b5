"""Training tokens per second on one core, through the public `fit`, beside PyTorch.

The network is an embedding of 64, a BiLSTM of 64, max pooling and a softmax, with clipping and
Adam, and with no dropout, lexicon or weight averaging. Each contender's time runs from the token
ids to the trained weights. They take turns, and the best round counts. PyTorch's batches are
sorted exactly by length, and "padded" is the faster of its sparse and dense embeddings.
"""

from collections.abc import Callable
from functools import cache, partial
from timeit import repeat, timeit

import numpy as np
import torch
from local_data import imdb
from reporting import print_machine, print_table, verdict
from threadpoolctl import threadpool_limits
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from skrnn import RNNSentimentClassifier, SequenceVectorizer
from skrnn.datasets import fetch_sst2

WIDTH, BATCH_SIZE, RATE, MAX_NORM = 64, 32, 0.003, 5.0
ROUNDS, TARGET = 3, 1.3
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
        inputs = self.embedding(pad_sequence(rows))
        if self.packed:
            inputs = pack_padded_sequence(inputs, list(map(len, rows)), enforce_sorted=False)
            states, _ = pad_packed_sequence(self.lstm(inputs)[0], padding_value=-1.0)
        else:
            # The padding is not even masked: the fastest set-up, if not quite the same function.
            states, _ = self.lstm(inputs)
        return self.output(states.max(dim=0).values)


def torch_fit(ids: list, labels: np.ndarray, n_epochs: int, packed: bool, sparse: bool) -> None:
    model = TorchClassifier(max(map(np.max, ids)) + 1, packed, sparse)
    table, *rest = model.parameters()
    optimizers = [torch.optim.Adam(rest if sparse else [table, *rest], RATE, fused=True)]
    if sparse:
        optimizers.append(torch.optim.SparseAdam([table], RATE))
    rows, targets = [torch.from_numpy(row + 1) for row in ids], torch.from_numpy(labels)
    batches = np.split(np.argsort(list(map(len, ids))), range(BATCH_SIZE, len(ids), BATCH_SIZE))
    rng = np.random.default_rng(0)
    for batch in (batches[i] for _ in range(n_epochs) for i in rng.permutation(len(batches))):
        model.zero_grad()
        nn.functional.cross_entropy(model([rows[i] for i in batch]), targets[batch]).backward()
        if sparse:
            table.grad = table.grad.coalesce()
        parts = [table.grad.values() if sparse else table.grad, *(p.grad for p in rest)]
        norm = nn.utils.get_total_norm(parts)
        if norm > MAX_NORM:
            for part in parts:
                part *= MAX_NORM / norm
        for optimizer in optimizers:
            optimizer.step()


def our_fit(ids: list, labels: np.ndarray, n_epochs: int) -> None:
    RNNSentimentClassifier(
        hidden_size=WIDTH, embedding_size=WIDTH, learned_lexicon=False, dropout=0.0,
        word_dropout=0.0, batch_size=BATCH_SIZE, learning_rate="linear", learning_rate_init=RATE,
        max_grad_norm=MAX_NORM, average=False, early_stopping=False, max_iter=n_epochs,
        random_state=0,
    ).fit(ids, labels)  # fmt: skip


def compare(name: str, texts: list[str], y: np.ndarray, n_epochs: int, thin: int) -> list[str]:
    """The packed set-up is slow on long texts, and gets one epoch of every `thin`th."""
    ids = [row.astype(np.int64) for row in SequenceVectorizer().fit_transform(texts)[:, 0]]
    labels = np.unique(y, return_inverse=True)[1]
    contenders: dict[str, tuple[Callable, slice, int]] = {
        "skrnn": (our_fit, slice(None), n_epochs),
        "packed": (partial(torch_fit, packed=True, sparse=True), slice(None, None, thin), 1),
        "sparse": (partial(torch_fit, packed=False, sparse=True), slice(None), n_epochs),
        "dense": (partial(torch_fit, packed=False, sparse=False), slice(None), n_epochs),
    }
    speeds = dict.fromkeys(contenders, 0.0)
    for _ in range(ROUNDS):
        for contender, (fit, rows, epochs) in contenders.items():
            seconds = timeit(partial(fit, ids[rows], labels[rows], epochs), number=1)
            speeds[contender] = max(speeds[contender], epochs * sum(map(len, ids[rows])) / seconds)
    ours, padded = speeds["skrnn"], max(speeds["sparse"], speeds["dense"])
    lead = f"{ours / padded:.2f}x; {TARGET}x {verdict(ours >= TARGET * padded)}"
    share = f"{ours * FLOPS_A_TOKEN / sgemm_rate():.0%}"
    return [name, *(f"{speed:,.0f}" for speed in (ours, speeds["packed"], padded)), lead, share]


@cache
def sgemm_rate() -> float:
    square = np.ones((1024, 1024), np.float32)
    return 2 * 1024**3 / min(repeat(lambda: square @ square, number=1, repeat=20))


def main() -> None:
    print_machine()
    torch.set_num_threads(1)
    texts, y = imdb("train")
    tasks = [("SST-2", *fetch_sst2(), 2, 1), ("2,500 of IMDB", texts[::10], y[::10], 1, 20)]
    with threadpool_limits(1, "blas"):
        print(f"sgemm: {sgemm_rate() / 1e9:.0f} GFLOPS")
        header = ["data", "skrnn", "packed", "padded", "over padded", "share of sgemm"]
        print_table(header, (compare(*task) for task in tasks))


if __name__ == "__main__":
    main()
