"""Training speed of RNNLanguageModel's defaults against the usual PyTorch model of that size.

The peer is the word-language-model recipe: a tied LSTM with a full softmax, on windows of 35 steps
cut from one stream, with no padding. It gets plain SGD, its cheapest optimiser. Both train on the
same Penn Treebank sentences, over the whole 10,000-word vocabulary.
"""

import statistics
import time

import torch
from reporting import print_machine, print_table, verdict
from torch import nn

from skrnn import RNNLanguageModel
from skrnn.datasets import fetch_ptb

N_SENTENCES, N_ROUNDS, BATCH_SIZE, STEPS = 1500, 3, 32, 35


class Peer(nn.Module):
    def __init__(self, n_words, size):
        super().__init__()
        self.embedding = nn.Embedding(n_words, size)
        self.lstm = nn.LSTM(size, size)
        self.output = nn.Linear(size, n_words)
        self.dropout = nn.Dropout(0.25)
        nn.init.uniform_(self.embedding.weight, -0.1, 0.1)
        self.output.weight = self.embedding.weight

    def forward(self, words, state):
        states, state = self.lstm(self.dropout(self.embedding(words)), state)
        return self.output(self.dropout(states)), state


def peer_speed(stream, n_words, n_threads):
    torch.set_num_threads(n_threads)
    columns = stream[: len(stream) // BATCH_SIZE * BATCH_SIZE].view(BATCH_SIZE, -1).T.contiguous()
    model, state = Peer(n_words, RNNLanguageModel().hidden_size), None
    optimizer = torch.optim.SGD(model.parameters(), lr=20)
    start = time.perf_counter()
    for inputs, targets in zip(columns[:-1].split(STEPS), columns[1:].split(STEPS), strict=True):
        optimizer.zero_grad()
        logits, state = model(inputs, state)
        nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten()).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.25)
        optimizer.step()
        state = tuple(part.detach() for part in state)
    return columns[1:].numel() / (time.perf_counter() - start)


def our_speed(X, vocabulary, n_tokens):
    """The whole of fit is timed, reading the text and making the weights included."""
    model = RNNLanguageModel(vocabulary=vocabulary, max_iter=1, early_stopping=False)
    start = time.perf_counter()
    model.fit(X)
    return n_tokens / (time.perf_counter() - start)


def main():
    print_machine()
    lines = fetch_ptb("train")
    vocabulary = sorted({"<eos>", *" ".join(lines).split()})
    lines = lines[:N_SENTENCES]
    book = " <eos> ".join(lines)
    number = {word: i for i, word in enumerate(vocabulary)}
    stream = torch.tensor([number[word] for word in [*book.split(), "<eos>"]])
    runs = {
        "PyTorch, one thread": lambda: peer_speed(stream, len(vocabulary), 1),
        "PyTorch, two threads": lambda: peer_speed(stream, len(vocabulary), 2),
        "skrnn, one thread, sentences": lambda: our_speed(lines, vocabulary, len(stream)),
        "skrnn, one thread, one string": lambda: our_speed([book], vocabulary, len(stream)),
    }
    rounds = [{name: run() for name, run in runs.items()} for _ in range(N_ROUNDS)]
    speeds = {name: statistics.median(each[name] for each in rounds) for name in runs}
    print_table(["", "tokens per second"], [(name, f"{v:,.0f}") for name, v in speeds.items()])
    for peer in list(runs)[:2]:
        ratio = speeds["skrnn, one thread, sentences"] / speeds[peer]
        print(f"\n{ratio:.2f}x {peer}; at least 2x: {verdict(ratio >= 2)}")


if __name__ == "__main__":
    main()
