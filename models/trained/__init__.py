"""A prior for small records, learnt from samples. `v1` is its format, and `training` makes one."""

from mixcode.models.trained.model import TrainedModel, load_trained
from mixcode.models.trained.training import train

__all__ = ["TrainedModel", "load_trained", "train"]
