"""The PyTorch LSTM that language_rnn.py compares with, trained on one core for a given time.

With a full softmax it would not finish two epochs, so it gets all that makes ours fast or good:
tied weights, a sampled softmax, biases from the word counts, a rate that falls to zero, and
batches of like length. It is scored exactly.
"""

import math
import time

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

END, PAD, WINDOW = 0, -1, 35


class Network(nn.Module):
    def __init__(self, counts, size, dropout):
        super().__init__()
        self.table = nn.Parameter(0.05 * torch.randn(len(counts), size))
        self.bias = nn.Parameter(torch.log(counts / counts.sum()))
        self.lstm, self.dropout = nn.LSTM(size, size), nn.Dropout(dropout)

    def forward(self, words, state):
        states, state = self.lstm(self.dropout(nn.functional.embedding(words, self.table)), state)
        return self.dropout(states), tuple(part.detach() for part in state)

    def outputs(self, columns):
        """For each window of a batch, the states that have a target, and those targets."""
        state = None
        windows = zip(columns[:-1].split(WINDOW), columns[1:].split(WINDOW), strict=True)
        for words, targets in windows:
            states, state = self(words.clamp(min=END), state)
            yield states[targets != PAD], targets[targets != PAD]

    def sampled_loss(self, states, targets, chances, alpha):
        """Summed over the targets; and the L2 penalty on the weights that were used."""
        negatives = torch.nonzero(torch.rand(len(chances)) < chances)[:, 0]
        bias, rows = self.bias - chances.log(), nn.functional.embedding
        wrong = torch.addmm(bias[negatives], states, rows(negatives, self.table).T)
        wrong = wrong.masked_fill(targets[:, None] == negatives, -math.inf)
        right = (states * rows(targets, self.table)).sum(1) + bias[targets]
        loss = (torch.logaddexp(right, wrong.logsumexp(1)) - right).sum()
        used = rows(torch.cat([targets, negatives]).unique(), self.table)
        weights = used, self.lstm.weight_ih_l0, self.lstm.weight_hh_l0
        return loss, alpha / 2 * sum(weight.square().sum() for weight in weights)


class Peer:
    def __init__(self, seconds, size, dropout, alpha, batch_size, rate, n_sampled):
        self.seconds, self.size, self.dropout, self.alpha = seconds, size, dropout, alpha
        self.batch_size, self.rate, self.n_sampled = batch_size, rate, n_sampled

    def fit(self, lines):
        torch.set_num_threads(1)
        torch.manual_seed(0)
        torch.set_flush_denormal(True)
        start = time.process_time()
        self.numbers = {word: i for i, word in enumerate(sorted(set(" ".join(lines).split())), 1)}
        rows = self._rows(lines)
        counts = torch.cat([row[1:] for row in rows]).bincount().float()
        chances = _inclusion_chances(counts**0.75, self.n_sampled)
        self.network = Network(counts, self.size, self.dropout)
        optimizer = torch.optim.Adam(self.network.parameters(), fused=True)
        self.n_epochs = 0
        while True:
            batches = self._epoch(rows)
            per_update = counts.sum() / sum(math.ceil((len(b) - 1) / WINDOW) for b in batches)
            for done, batch in enumerate(batches):
                for states, targets in self.network.outputs(batch):
                    left = 1 - (time.process_time() - start) / self.seconds
                    if left <= 0:
                        self.n_epochs += done / len(batches)
                        torch.set_flush_denormal(False)
                        return self
                    loss, penalty = self.network.sampled_loss(states, targets, chances, self.alpha)
                    optimizer.zero_grad()
                    (loss / per_update + penalty).backward()
                    nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
                    optimizer.param_groups[0]["lr"] = self.rate * left
                    optimizer.step()
            self.n_epochs += 1

    @torch.no_grad()
    def perplexity(self, lines):
        network, rows, loss = self.network.eval(), sorted(self._rows(lines), key=len), 0.0
        for first in range(0, len(rows), 64):
            batch = pad_sequence(rows[first : first + 64], padding_value=PAD)
            for states, targets in network.outputs(batch):
                logits = torch.addmm(network.bias, states, network.table.T)
                loss += nn.functional.cross_entropy(logits, targets, reduction="sum").item()
        return math.exp(loss / sum(len(row) - 1 for row in rows))

    def _rows(self, lines):
        return [torch.tensor([END, *map(self.numbers.get, line.split()), END]) for line in lines]

    def _epoch(self, rows):
        """Batches of shape (steps, rows). One long row is cut into columns, at new places."""
        if len(rows) == 1:
            stream = rows[0].roll(int(torch.randint(len(rows[0]), ())))
            return [pad_sequence(stream.chunk(self.batch_size), padding_value=PAD)]
        noisy_lengths = torch.tensor([len(row) for row in rows]) + 2 * torch.rand(len(rows))
        groups = noisy_lengths.argsort().split(self.batch_size)
        shuffled = (groups[i].tolist() for i in torch.randperm(len(groups)))
        return [pad_sequence([rows[i] for i in group], padding_value=PAD) for group in shuffled]


def _inclusion_chances(frequencies, n_sampled):
    """In proportion to the frequencies, but at most 1, and summing to about `n_sampled`."""
    chances = frequencies / frequencies.sum()
    for _ in range(50):
        chances = (chances * n_sampled / chances.sum()).clamp(max=1)
    return chances
