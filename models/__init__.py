"""The built-in models. Each is imported when it is first named, to keep start-up short."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mixcode.models.arrays import ArrayModel as ArrayModel
    from mixcode.models.bytes import ByteModel as ByteModel
    from mixcode.models.combining.mixture import Mixture as Mixture
    from mixcode.models.combining.mixture import Switching as Switching
    from mixcode.models.combining.restart import Restart as Restart
    from mixcode.models.combining.two_part import TwoPart as TwoPart
    from mixcode.models.distributions.blend import Blend as Blend
    from mixcode.models.distributions.categorical import Categorical as Categorical
    from mixcode.models.distributions.coin import Coin as Coin
    from mixcode.models.distributions.coin import nine_coins as nine_coins
    from mixcode.models.distributions.continuous import Gaussian as Gaussian
    from mixcode.models.distributions.continuous import Laplace as Laplace
    from mixcode.models.distributions.continuous import Logistic as Logistic
    from mixcode.models.distributions.continuous import StudentT as StudentT
    from mixcode.models.distributions.custom import FromCDF as FromCDF
    from mixcode.models.distributions.uniform import Uniform as Uniform
    from mixcode.models.file import FileModel as FileModel
    from mixcode.models.kt import KT as KT
    from mixcode.models.nml import NML as NML
    from mixcode.models.programs.mixture import Programs as Programs
    from mixcode.models.regression import BayesLinear as BayesLinear
    from mixcode.models.regression import Network as Network
    from mixcode.models.trees.best_tree import BestTree as BestTree
    from mixcode.models.trees.weighting import CTW as CTW

_MODULES = {
    "ArrayModel": "arrays",
    "BayesLinear": "regression",
    "BestTree": "trees.best_tree",
    "Blend": "distributions.blend",
    "ByteModel": "bytes",
    "CTW": "trees.weighting",
    "Categorical": "distributions.categorical",
    "Coin": "distributions.coin",
    "FileModel": "file",
    "FromCDF": "distributions.custom",
    "Gaussian": "distributions.continuous",
    "KT": "kt",
    "Laplace": "distributions.continuous",
    "Logistic": "distributions.continuous",
    "Mixture": "combining.mixture",
    "NML": "nml",
    "Programs": "programs.mixture",
    "Network": "regression",
    "Restart": "combining.restart",
    "StudentT": "distributions.continuous",
    "Switching": "combining.mixture",
    "TwoPart": "combining.two_part",
    "Uniform": "distributions.uniform",
    "nine_coins": "distributions.coin",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
