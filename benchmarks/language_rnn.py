"""Perplexity of RNNLanguageModel on Penn Treebank, alone and mixed with a 5-gram model.

python benchmarks/language_rnn.py            # the defaults: about ten minutes
python benchmarks/language_rnn.py --large    # the larger recipe: about 25 minutes
"""

import argparse
import time

from reporting import print_machine, print_table, verdict
from sklearn.frozen import FrozenEstimator

from skrnn import InterpolatedLanguageModel, NGramLanguageModel, RNNLanguageModel
from skrnn.datasets import fetch_ptb

LARGE = {"hidden_size": 320, "embedding_size": 320, "dropout": 0.35, "alpha": 2e-5, "max_iter": 12}


def as_one_sequence(lines):
    """A token between sentences stands for each end, so the events scored are the same."""
    return [" <eos> ".join(lines)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="carry the state across sentences")
    large = parser.parse_args().large
    train, dev, test = (fetch_ptb(subset) for subset in ("train", "dev", "test"))
    if large:
        train, dev, test = map(as_one_sequence, (train, dev, test))
    print_machine()

    start = time.process_time()
    rnn = RNNLanguageModel(**LARGE if large else {}, random_state=0, verbose=True).fit(train)
    print(f"{rnn.n_iter_} epochs in {(time.process_time() - start) / 60:.1f} minutes of CPU time")
    ngram = NGramLanguageModel(order=5).fit(train)
    members = [("rnn", FrozenEstimator(rnn)), ("ngram", FrozenEstimator(ngram))]
    mixture = InterpolatedLanguageModel(members).fit(dev)

    def rows():
        mixed = f"mixed with order 5, weights {mixture.weights_.round(2)}"
        targets = (90, None) if large else (105, 95)
        for name, model, target in zip(("RNN", mixed), (rnn, mixture), targets, strict=True):
            perplexity = model.perplexity(test)
            outcome = f"at most {target}: {verdict(perplexity <= target)}" if target else ""
            yield name, f"{model.perplexity(dev):.1f}", f"{perplexity:.1f}", outcome

    print_table(["model", "dev perplexity", "test perplexity", "target"], rows())


if __name__ == "__main__":
    main()
