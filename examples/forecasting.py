"""Forecast the chaotic Mackey-Glass series, 30 steps at once, from the 50 steps before."""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import RidgeCV

from skrnn import RNNRegressor

PAST, AHEAD = 50, 30


def mackey_glass(n_steps: int, delay: int = 17) -> np.ndarray:
    x = np.full(n_steps + 500, 1.2)
    for t in range(delay, len(x) - 1):
        x[t + 1] = 0.9 * x[t] + 0.2 * x[t - delay] / (1 + x[t - delay] ** 10)
    return x[500:]


def windows(series: np.ndarray) -> list[np.ndarray]:
    return np.hsplit(np.lib.stride_tricks.sliding_window_view(series, PAST + AHEAD), [PAST])


def main(quick: bool) -> None:
    # Neighbouring windows overlap, so the parts are cut by time and not at random.
    parts = np.split(mackey_glass(3000), [200 if quick else 2000, 2400])
    (X, y), (X_val, y_val), (X_test, y_test) = map(windows, parts)
    rnn = RNNRegressor(
        input_type="series", pooling="last", bidirectional=False, hidden_size=32,
        max_iter=1 if quick else 30, random_state=0,
    )  # fmt: skip
    models = {"RNN": rnn.fit(X, y, X_val=X_val, y_val=y_val), "linear": RidgeCV().fit(X, y)}

    plt.figure(figsize=(8, 3.6), layout="constrained")
    plt.plot(range(1 - PAST, AHEAD + 1), np.append(X_test[0], y_test[0]), "k", label="series")
    for name, model in models.items():
        label = f"{name}: test R² {model.score(X_test, y_test):.3f}"
        print(label)
        plt.plot(range(1, AHEAD + 1), model.predict(X_test[:1])[0], ".-", label=label)
    plt.gca().set(xlabel="steps from now", ylabel="value")
    plt.legend()
    plt.savefig("forecasting.png", dpi=110)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
