"""What a decoder and a corpus filter ask of a language model, on Penn Treebank.

Small calls are timed against the `kenlm` module, which reads the same 5-grams. The networks are
trained only briefly: neither a step's cost nor telling gibberish from text needs a good one.
"""

import string
import tempfile
import time
from functools import partial
from pathlib import Path

import kenlm
import numpy as np
from reporting import print_machine, print_table, verdict
from sklearn.frozen import FrozenEstimator

from skrnn import InterpolatedLanguageModel, NGramLanguageModel, RNNLanguageModel
from skrnn.datasets import fetch_ptb

N_ROUNDS, N_BEAMS, N_STEPS = 15, 256, 270
KEYBOARD_ROWS = "qwertyuiop", "asdfghjkl", "zxcvbnm"


def microseconds(calls, n_units):
    """Each call's median CPU time a unit. They take turns, after a round to warm up."""
    times = np.empty((N_ROUNDS + 1, len(calls)))
    for turn, which in np.ndindex(times.shape):
        start = time.process_time()
        calls[which]()
        times[turn, which] = time.process_time() - start
    return np.median(times[1:], axis=0) / n_units * 1e6


def our_steps(model, state, columns):
    for tokens in columns:
        log_probs, state = model.step(state, tokens)
    return log_probs


def kenlm_steps(model, states, spare, columns):
    """At its fastest: no state is made, and the method is looked up once."""
    base_score = model.BaseScore
    for state in states:
        model.BeginSentenceWrite(state)
    for tokens in columns:
        log10_probs = list(map(base_score, states, tokens, spare))
        states, spare = spare, states
    return np.log(10) * np.array(log10_probs)


def small_calls(ours, theirs, lines):
    calls = (
        lambda: [theirs.score(line) for line in lines],
        lambda: [ours.score_samples([line]) for line in lines],
    )
    peer, own = microseconds(calls, len(lines))
    yield "one sentence", f"{peer:.1f}", f"{own:.0f}", f"at most 150: {verdict(own <= 150)}"

    words = " ".join(lines).split()
    apart = [words[step::N_STEPS][:N_BEAMS] for step in range(N_STEPS)]
    cases = {"through unrelated text": apart, "by the same few words": apart[:3] * (N_STEPS // 3)}
    states = [[kenlm.State() for _ in range(N_BEAMS)] for _ in range(2)]
    for name, columns in cases.items():
        calls = (
            partial(kenlm_steps, theirs, *states, columns),
            partial(our_steps, ours, ours.start([""] * N_BEAMS), columns),
        )
        np.testing.assert_allclose(*(call() for call in calls), atol=1e-4)
        peer, own = microseconds(calls, N_STEPS)
        target = f"at most KenLM's: {verdict(own <= peer)}"
        yield f"a step of {N_BEAMS} beams, {name}", f"{peer:.0f}", f"{own:.0f}", target


def late_steps(model, words):
    def steps(state, tokens):
        for _ in range(20):
            model.step(state, tokens)

    for n_beams in (1, 32):
        start, tokens = model.start([""] * n_beams), ["the"] * n_beams
        states = [start]
        for word in words[:500]:
            states.append(model.step(states[-1], [word] * n_beams)[1])
        early, late = microseconds([partial(steps, states[n], tokens) for n in (5, 500)], 20)
        yield n_beams, f"{early:.0f}", f"{late:.0f}", f"within 10%: {verdict(late <= 1.1 * early)}"


def gibberish(n_lines):
    """Lines of four to twelve words: half of random letters, and half of runs along a keyboard."""
    rng = np.random.default_rng(0)

    def letters():
        return "".join(rng.choice(list(string.ascii_lowercase), rng.integers(3, 9)))

    def keys():
        row = str(rng.choice(KEYBOARD_ROWS))
        return row[rng.integers(len(row) - 3) :][: rng.integers(4, 7)]

    makers = [letters, keys] * (n_lines // 2)
    return [" ".join(word() for _ in range(rng.integers(4, 13))) for word in makers]


def gibberish_ranks(models, real):
    lines = ["asdf qwer zxcv uiop", *gibberish(200)]
    for name, model in models.items():
        free, charged = (
            np.searchsorted(np.sort(score(real)), score(lines)) / len(real)
            for score in (
                partial(model.perplexity_samples, unknown_penalty=0),
                model.perplexity_samples,
            )
        )
        shares = free[0], charged[0], charged.min()
        yield name, *(f"{share:.2%}" for share in shares), f"99%: {verdict(charged.min() >= 0.99)}"


def three_kinds(unit, ngram, rnn, dev):
    members = [("ngram", FrozenEstimator(ngram)), ("rnn", FrozenEstimator(rnn))]
    mixture = InterpolatedLanguageModel(members).fit(dev)
    return {f"{unit}, n-grams": ngram, f"{unit}, RNN": rnn, f"{unit}, both mixed": mixture}


def main():
    print_machine()
    train, dev, test = map(fetch_ptb, ("train", "dev", "test"))
    ngram = NGramLanguageModel(order=5).fit(train)
    with tempfile.TemporaryDirectory() as folder:
        ngram.to_arpa(path := Path(folder, "model.arpa"))
        config = kenlm.Config()
        config.show_progress = False
        theirs, read = kenlm.Model(str(path), config), NGramLanguageModel.from_arpa(path)
    print_table(["order 5, µs", "KenLM", "skrnn", "target"], small_calls(read, theirs, test))

    brief = partial(RNNLanguageModel, hidden_size=64, embedding_size=64, max_iter=1, random_state=0)
    rnn = brief().fit(train)
    header = "beams", "an RNN's step after 5 tokens, µs", "after 500", "target"
    print_table(header, late_steps(rnn, " ".join(test).split()))

    letters = NGramLanguageModel(analyzer="char", order=7).fit(train)
    letter_rnn = brief(analyzer="char", vocabulary=letters.vocabulary_).fit(train[::4])
    models = three_kinds("words", ngram, rnn, dev[:500]) | {"words, from ARPA": read}
    models |= three_kinds("characters", letters, letter_rnn, dev[:500])
    header = (
        "real sentences that score better than",
        '"asdf qwer zxcv uiop", with unknown_penalty=0',
        "the same, by default",
        "the best of 201 such lines",
        "target",
    )
    print_table(header, gibberish_ranks(models, test))


if __name__ == "__main__":
    main()
