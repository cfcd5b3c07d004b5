"""Training tokens a second, beside PyTorch: the same network on the same batches, on one thread.

The network is an embedding of 64, a BiLSTM of 64, max pooling and a softmax, with dropout,
clipping and Adam; neither side has the lexicon or weight averaging. Each contender's time runs
from the token ids to the updated weights, and the contenders take turns, the best round counting.
"""

import time
from collections.abc import Callable

import numpy as np
import torch
from local_data import imdb
from reporting import print_machine, print_table, verdict
from threadpoolctl import threadpool_limits
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from skrnn import RNNSentimentClassifier
from skrnn._nn.dropout import Training
from skrnn._training.batches import training_batches
from skrnn._training.examples import Encoded
from skrnn._training.supervised import TrainingSet
from skrnn._training.trainer import Trainer, UpdateRule
from skrnn.datasets import fetch_sst2

WIDTH, DROPOUT, WORD_DROPOUT, RATE, MAX_NORM = 64, 0.5, 0.2, 0.003, 5.0
ROUNDS = 3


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


def compare(name: str, texts: list[str], y: np.ndarray, n_batches: int) -> list[list[str]]:
    model = RNNSentimentClassifier(
        learned_lexicon=False, average=False, hidden_size=WIDTH, embedding_size=WIDTH,
        learning_rate_init=RATE, max_grad_norm=MAX_NORM, random_state=0,
    )  # fmt: skip
    classes, labels = np.unique(y, return_inverse=True)
    network = model.partial_fit(texts[:64], y[:64], classes=classes)._model
    examples = model._examples(network.encoder, model._read(texts), y, np.ones(len(y)))
    network = network.grown(examples, model)
    steps, rng = network.encode(examples.inputs), np.random.default_rng(0)
    data = Encoded(steps, labels, np.ones(len(y), np.float32), np.arange(len(y)))
    batches = training_batches(steps.lengths, data.rows, 32, rng)[:n_batches]
    objective = TrainingSet(data, 32, sum(map(len, batches)))
    trainer, training = (
        Trainer(UpdateRule.of(model), network, None),
        Training(rng, DROPOUT, WORD_DROPOUT),
    )

    vocabulary = network.encoder.vocabulary
    task = list(vocabulary.encode(examples.inputs)), labels, len(vocabulary), batches
    contenders = {
        "skrnn": lambda: trainer.run_epoch(
            objective, batches, np.full(n_batches, RATE), training, int
        ),
        "PyTorch, packed": torch_epoch(*task, packed=True, sparse=True),
        "PyTorch, padded, sparse embedding": torch_epoch(*task, packed=False, sparse=True),
        "PyTorch, padded, dense embedding": torch_epoch(*task, packed=False, sparse=False),
    }
    best = dict.fromkeys(contenders, np.inf)
    for _ in range(ROUNDS):
        for contender, run in contenders.items():
            start = time.perf_counter()
            run()
            best[contender] = min(best[contender], time.perf_counter() - start)

    n_tokens = steps.lengths[np.concatenate(batches)].sum()
    table = []
    for contender, seconds in best.items():
        ratio, target = seconds / best["skrnn"], 1.5 if "packed" in contender else 1.0
        judged = [f"{ratio:.2f}x", f"{target}x {verdict(ratio >= target)}"]
        speed = f"{n_tokens / seconds:,.0f}"
        table.append([name, contender, speed, *(["", ""] if contender == "skrnn" else judged)])
    return table


def main() -> None:
    print_machine()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        rows = compare("SST-2", *fetch_sst2(), 120) + compare("IMDB", *imdb("train"), 12)
    print_table(["data", "trainer", "tokens a second", "skrnn's lead", "target"], rows)


if __name__ == "__main__":
    main()
