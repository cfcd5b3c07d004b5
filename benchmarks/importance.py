"""Is `token_importance` faithful? Delete three tokens of each SST-2 test sentence, and see."""

import numpy as np
from reporting import print_machine, print_table, verdict

from skrnn import RNNSentimentClassifier
from skrnn.datasets import fetch_sst2
from skrnn.inspection import token_importance

N_DELETED, TARGET = 3, 3.0


def main() -> None:
    print_machine()
    model = RNNSentimentClassifier(random_state=0).fit(*fetch_sst2("train"))
    explanations = [e for e in token_importance(model, fetch_sst2("test")[0]) if len(e) > N_DELETED]
    rng = np.random.default_rng(0)

    def probabilities(deleted) -> np.ndarray:
        kept = (np.delete(np.array(e.tokens), deleted(e.scores)) for e in explanations)
        return model.predict_proba([" ".join(tokens) for tokens in kept])[:, 1]

    whole = probabilities(lambda scores: [])
    top, random = (
        np.abs(probabilities(choose) - whole).mean()
        for choose in (
            lambda scores: np.argsort(-scores)[:N_DELETED],
            lambda scores: rng.permutation(len(scores))[:N_DELETED],
        )
    )
    ratio = f"{top / random:.1f}x; {TARGET}x {verdict(top >= TARGET * random)}"
    print_table(
        ["tokens deleted", "mean change in probability", "target"],
        [
            ["the three ranked highest", f"{top:.3f}", ratio],
            ["three at random", f"{random:.3f}", ""],
        ],
    )


if __name__ == "__main__":
    main()
