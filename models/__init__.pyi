from typing import TYPE_CHECKING

if TYPE_CHECKING:  # so that mypy checks these modules after those that import this one
    from mixcode.models.arrays.model import ArrayModel as ArrayModel
    from mixcode.models.bytes.model import ByteModel as ByteModel
    from mixcode.models.bytes.model import ByteStreamModel as ByteStreamModel
    from mixcode.models.bytes.predictor import BytePredictor as BytePredictor
    from mixcode.models.combining.v1.bits_back import BitsBack as BitsBack
    from mixcode.models.combining.v1.geometric import GeometricMixture as GeometricMixture
    from mixcode.models.combining.v1.mixture import Mixture as Mixture
    from mixcode.models.combining.v1.mixture import Switching as Switching
    from mixcode.models.combining.v1.restart import Restart as Restart
    from mixcode.models.combining.v1.two_part import TwoPart as TwoPart
    from mixcode.models.distributions.v1.blend import Blend as Blend
    from mixcode.models.distributions.v1.categorical import Categorical as Categorical
    from mixcode.models.distributions.v1.coin import Coin as Coin
    from mixcode.models.distributions.v1.coin import nine_coins as nine_coins
    from mixcode.models.distributions.v1.continuous import Gaussian as Gaussian
    from mixcode.models.distributions.v1.continuous import Laplace as Laplace
    from mixcode.models.distributions.v1.continuous import Logistic as Logistic
    from mixcode.models.distributions.v1.continuous import StudentT as StudentT
    from mixcode.models.distributions.v1.custom import FromCDF as FromCDF
    from mixcode.models.distributions.v1.uniform import Uniform as Uniform
    from mixcode.models.fast_arrays.model import FastArrayModel as FastArrayModel
    from mixcode.models.file.fast import FastFileModel as FastFileModel
    from mixcode.models.file.model import FileModel as FileModel
    from mixcode.models.language.model import LanguageModel as LanguageModel
    from mixcode.models.regression.bayes_linear import BayesLinear as BayesLinear
    from mixcode.models.regression.learner import Learner as Learner
    from mixcode.models.regression.network import Network as Network
    from mixcode.models.trained.model import TrainedModel as TrainedModel
    from mixcode.models.universal.v1.kt import KT as KT
    from mixcode.models.universal.v1.markov import Markov as Markov
    from mixcode.models.universal.v1.nml import NML as NML
    from mixcode.models.universal.v1.programs.mixture import Programs as Programs
    from mixcode.models.universal.v1.trees import CTW as CTW
    from mixcode.models.universal.v1.trees import BestTree as BestTree
