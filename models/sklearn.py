"""The network code as a scikit-learn regressor. It needs the `sklearn` extra."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mixcode.errors import MissingExtraError
from mixcode.models.regression import Network
from mixcode.models.regression.perceptron import MAX_HIDDEN, Floats

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise MissingExtraError(
        "NetworkRegressor needs scikit-learn: pip install 'mixcode[sklearn]'"
    ) from error

_DIGITS = 6  # of the targets' range that are kept when they lie on no coarser decimal grid


class NetworkRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A small tanh network whose size and weights minimise description length.

    It needs no scaling of inputs or targets, and no validation set. The parameters are those of
    `Network`. By default `accuracy` is the targets' last decimal, or a millionth of their range.

    Attributes after `fit`: `hidden_`, `noise_`, `expected_bits_`, `accuracy_` and `sizes_`.
    """

    def __init__(
        self,
        accuracy: float | None = None,
        *,
        max_hidden: int = MAX_HIDDEN,
        heavy_tails: bool = True,
        varying_noise: bool = True,
        effort: float = 1.0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.accuracy = accuracy
        self.max_hidden = max_hidden
        self.heavy_tails = heavy_tails
        self.varying_noise = varying_noise
        self.effort = effort
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        targets = targets.astype(np.float64)
        accuracy = _natural_accuracy(targets) if self.accuracy is None else self.accuracy
        fitted = Network(
            inputs,
            accuracy,
            max_hidden=self.max_hidden,
            heavy_tails=self.heavy_tails,
            varying_noise=self.varying_noise,
            effort=self.effort,
            seed=check_random_state(self.random_state).randint(2**31 - 1),
        ).fit(targets)
        self.accuracy_, self.expected_bits_ = accuracy, fitted.expected_bits
        self.hidden_, self.noise_, self.sizes_ = fitted.hidden, fitted.noise, fitted.sizes
        self.predictor_ = fitted.predictor
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The predicted targets and, if asked, the standard deviation of each."""
        check_is_fitted(self)
        mean, std = self.predictor_.predict(validate_data(self, X, dtype=np.float64, reset=False))
        return (mean, std) if return_std else mean


def _natural_accuracy(targets: Floats) -> float:
    """The coarsest power of ten on which all targets lie, but no finer than is useful."""
    largest = float(np.abs(targets).max()) or 1.0
    low, high = np.quantile(targets, [0.05, 0.95])
    spread = float(high - low) or float(np.ptp(targets)) or largest
    finest = math.floor(math.log10(max(spread / 10**_DIGITS, largest / 1e11, 1e-300)))
    for power in range(math.floor(math.log10(spread)), finest, -1):
        steps = targets / 10.0**power
        if np.abs(steps - np.rint(steps)).max() < 1e-3:  # loose enough for float32
            return 10.0**power
    return 10.0**finest
