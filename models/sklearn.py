"""The network code as a scikit-learn regressor. It needs the `sklearn` extra."""

import math
import sys
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mixcode.extras import needing
from mixcode.grid import checked_accuracy
from mixcode.models.regression.network import Network
from mixcode.models.regression.v1.perceptron import MAX_HIDDEN, Floats
from mixcode.plugin import default_fenv

with needing("sklearn", "NetworkRegressor needs scikit-learn"):
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data

_DIGITS = 6  # of the targets' range that are kept when they lie on no coarser decimal grid
_FARTHEST = 2.0**52  # steps from zero; a wilder outlier, such as a fill value, is moved to here


@dataclass(repr=False, eq=False)
class NetworkRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A small tanh network whose size and weights minimise description length.

    It needs no scaling of inputs or targets, and no validation set. The parameters are those of
    `Network`. By default `accuracy` is the targets' last decimal, or a millionth of their range.

    Attributes after `fit`: `hidden_`, `noise_`, `expected_bits_`, `accuracy_` and `sizes_`.
    """

    accuracy: float | None = None
    _: KW_ONLY
    max_hidden: int = MAX_HIDDEN
    heavy_tails: bool = True
    varying_noise: bool = True
    effort: float = 1.0
    random_state: int | np.random.RandomState | None = 0

    @default_fenv
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        targets = targets.astype(np.float64)
        if self.accuracy is None:
            accuracy = _natural_accuracy(targets)
            targets = targets.clip(-_FARTHEST * accuracy, _FARTHEST * accuracy)
        else:
            accuracy = checked_accuracy(self.accuracy)
        free = not _piled_up(targets)
        noise: Any = {key: free and getattr(self, key) for key in ("heavy_tails", "varying_noise")}
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        model = Network(inputs, max_hidden=self.max_hidden, effort=self.effort, seed=seed, **noise)
        fitted = model.fit(np.rint(targets / accuracy))  # whole steps meet no limit of the coder's
        self.accuracy_, self.expected_bits_ = accuracy, fitted.expected_bits
        self.hidden_, self.noise_, self.sizes_ = fitted.hidden, fitted.noise, fitted.sizes
        self.predictor_ = fitted.predictor
        return self

    @default_fenv
    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The predicted targets and, if asked, the standard deviation of each."""
        check_is_fitted(self)
        mean, std = self.predictor_.predict(validate_data(self, X, dtype=np.float64, reset=False))
        mean, std = mean * self.accuracy_, std * self.accuracy_
        return (mean, std) if return_std else mean


def _piled_up(targets: Floats) -> bool:
    """Whether many targets sit on a floor or a ceiling. The shortest code would then fit the pile
    alone and take the rest for noise, but a regressor has to predict the mean."""
    pile = max(np.count_nonzero(targets == end) for end in (targets.min(), targets.max()))
    return bool(pile >= max(len(targets) / 10, 5))


def _natural_accuracy(targets: Floats) -> float:
    """The last decimal that the targets use, but no finer than is useful for the bulk of them."""
    low = float(np.quantile(targets, 0.05, method="higher"))
    high = float(np.quantile(targets, 0.95, method="lower"))
    if not low < high:
        low, high = float(targets.min()), float(targets.max())
    largest = max(abs(low), abs(high)) or 1.0
    spread = min(high - low, sys.float_info.max) or largest
    finest = math.floor(math.log10(max(spread / 10**_DIGITS, largest / 1e13, 1e-320)))
    bulk = targets[np.abs(targets) / 100 <= largest]
    # Targets may miss the grid by their own rounding error, which for a float32 is larger.
    single = (np.ldexp(np.frexp(bulk)[0], 24) % 1 == 0).all()
    for power in range(min(math.floor(math.log10(spread)), 0), finest, -1):
        steps = bulk / 10.0**power
        slack = np.abs(steps).max() * (2.0**-22 if single else 2.0**-46)
        if np.abs(steps - np.rint(steps)).max() <= min(slack, 1e-3):
            return 10.0**power
    return 10.0**finest
