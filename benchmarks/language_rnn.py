"""Perplexity of RNNLanguageModel on Penn Treebank, beside a PyTorch LSTM given the same CPU time.

python benchmarks/language_rnn.py            # the defaults: about 20 minutes for both
python benchmarks/language_rnn.py --large    # the larger recipe: about 40
"""

import argparse
import copy
import time

from language_peer import Peer
from reporting import print_machine, print_table, verdict
from sklearn.frozen import FrozenEstimator

from skrnn import InterpolatedLanguageModel, NGramLanguageModel, RNNLanguageModel
from skrnn.datasets import fetch_ptb

LARGE = {"hidden_size": 320, "embedding_size": 320, "dropout": 0.35, "batch_size": 64}
LARGE |= {"max_iter": 12, "cache_size": 500}
# The peer has our settings, with less dropout since it makes fewer epochs.
PEER = {"size": 256, "dropout": 0.15, "batch_size": 96, "rate": 0.0104}
LARGE_PEER = {"size": 320, "dropout": 0.3, "batch_size": 64, "rate": 0.0085}


def as_one_sequence(lines):
    """A token between sentences stands for each end, so the events scored are the same."""
    return [" <eos> ".join(lines)]


def rows(train, dev, test, large):
    def row(name, model, most=None):
        perplexity = model.perplexity(test)
        outcome = f"at most {most}: {verdict(perplexity <= most)}" if most else ""
        return name, f"{model.perplexity(dev):.1f}", f"{perplexity:.1f}", outcome

    start = time.process_time()
    rnn = RNNLanguageModel(**LARGE if large else {}, random_state=0).fit(train)
    seconds = time.process_time() - start
    limit = f" (at most 30: {verdict(seconds <= 1800)})" if large else ""
    name = f"RNN, {rnn.n_iter_} epochs in {seconds / 60:.1f} minutes{limit}"
    yield row(name, rnn, 75 if large else 95)
    if large:
        yield row("the same, without its cache", copy.copy(rnn).set_params(cache_size=0))

    ngram = NGramLanguageModel(order=5).fit(train)
    members = [("rnn", FrozenEstimator(rnn)), ("ngram", FrozenEstimator(ngram))]
    mixture = InterpolatedLanguageModel(members).fit(dev)
    yield row(f"RNN mixed with order 5, weights {mixture.weights_.round(2)}", mixture)

    settings = {"alpha": rnn.alpha, "n_sampled": rnn.n_sampled} | (LARGE_PEER if large else PEER)
    peer = Peer(seconds, **settings).fit(train)
    yield row(f"PyTorch, {peer.n_epochs:.1f} epochs in the same time", peer)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="carry the state across sentences")
    large = parser.parse_args().large
    splits = [fetch_ptb(subset) for subset in ("train", "dev", "test")]
    if large:
        splits = map(as_one_sequence, splits)
    print_machine()
    print_table(["model", "dev perplexity", "test perplexity", "target"], rows(*splits, large))


if __name__ == "__main__":
    main()
