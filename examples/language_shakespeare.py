"""Write Shakespeare a character at a time, with an n-gram model and with an RNN.

The text is one string, so the RNN carries its state from line to line. It trains for about ten
minutes.
"""

import argparse
import math

from skrnn.datasets import fetch_tiny_shakespeare
from skrnn.language import NGramLanguageModel, RNNLanguageModel


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small network on a little text")
    quick = parser.parse_args().quick
    text = fetch_tiny_shakespeare()[: 50_000 if quick else None]
    cut = len(text) * 19 // 20
    size = {"hidden_size": 48, "embedding_size": 48, "max_iter": 3} if quick else {}

    for model in [
        NGramLanguageModel(analyzer="char", order=7),
        RNNLanguageModel(analyzer="char", random_state=0, verbose=not quick, **size),
    ]:
        model.fit([text[:cut]])
        bits = -model.score([text[cut:]]) / math.log(2)
        print(f"\n--- {type(model).__name__}: {bits:.2f} bits a character on unseen text\n")
        print(model.sample(prompt="ROMEO:\n", temperature=0.8, max_length=400, random_state=0)[0])


if __name__ == "__main__":
    main()
