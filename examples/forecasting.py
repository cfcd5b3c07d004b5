"""
Forecasting with missing values
===============================

Forecast a rising, chaotic series, a tenth of whose readings are missing. The test period is at
higher levels than any in training.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import RidgeCV

from skrnn import RNNRegressor

PAST, AHEAD = 40, 20


def rising_mackey_glass(n_steps: int, delay: int = 17) -> np.ndarray:
    x = np.full(n_steps + 500, 1.2)
    for t in range(delay, len(x) - 1):
        x[t + 1] = 0.9 * x[t] + 0.2 * x[t - delay] / (1 + x[t - delay] ** 10)
    return x[500:] + 0.003 * np.arange(n_steps)


def windows(past: np.ndarray, future: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    view = np.lib.stride_tricks.sliding_window_view
    return view(past[:-AHEAD], PAST), view(future[PAST:], AHEAD)


def interpolated(X: np.ndarray) -> list[np.ndarray]:
    steps = np.arange(PAST)
    return [np.interp(steps, steps[~np.isnan(row)], row[~np.isnan(row)]) for row in X]


def main(quick: bool) -> None:
    series, cut = rising_mackey_glass(1300), 200 if quick else 1000
    readings = np.where(np.random.default_rng(0).random(len(series)) < 0.1, np.nan, series)
    X, y = windows(readings[:cut], series[:cut])
    X_test, y_test = windows(readings[cut:], series[cut:])

    rnn = RNNRegressor(input_type="series", max_iter=1 if quick else "auto", random_state=0)
    forecasts = {
        "RNN": rnn.fit(X, y).predict(X_test),  # it takes the gaps as they are
        "ridge": RidgeCV().fit(interpolated(X), y).predict(interpolated(X_test)),
    }

    _, (whole, near) = plt.subplots(2, figsize=(9, 6), layout="constrained")
    whole.plot(readings, "k", linewidth=0.8)
    whole.axvspan(0, cut, color="0.9")
    whole.set(
        ylabel="value", title="A tenth of the readings are missing; the grey part is trained on"
    )
    near.plot(range(len(series) - 6 * AHEAD, len(series)), readings[-6 * AHEAD :], "k.-")
    for name, forecast in forecasts.items():
        label = f"{name}: mean absolute error {np.abs(forecast - y_test).mean():.3f}"
        print(label)
        # The last four forecasts that do not overlap, each with a break after it.
        pieces = np.column_stack([forecast[-1 - 3 * AHEAD :: AHEAD], np.full(4, np.nan)])
        starts = len(series) - AHEAD * np.arange(4, 0, -1)
        near.plot((starts[:, None] + np.arange(AHEAD + 1)).ravel(), pieces.ravel(), label=label)
    near.set(xlabel="step", ylabel="value", title=f"The last forecasts, {AHEAD} steps at a time")
    near.legend()
    plt.savefig("forecasting.png", dpi=110)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
