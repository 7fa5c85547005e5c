"""The byte model in a form that can be mixed with others."""

from typing import Any

from mixcode import ArgumentError, ArgumentTypeError, FormatError
from mixcode.models.bytes.model import ByteModel
from mixcode.models.bytes.planning.levels import DEFAULT_LEVEL
from mixcode.models.bytes.v1 import predictor as v1
from mixcode.models.bytes.v1.tables import Tables
from mixcode.plugin import PredictorBlueprint


class BytePredictor(PredictorBlueprint):
    """`ByteModel`'s engine as a predictor of 256 weights, from level 1 (fastest) to 9.

    Its contexts are fixed, or chosen to suit the sample `like`, of which it learns nothing else.
    `plan` is that choice, as `settings()` gives it.
    """

    alphabet = 256

    def __init__(
        self, level: int = DEFAULT_LEVEL, like: Any = None, *, plan: bytes | None = None
    ) -> None:
        self.level = ByteModel(level).level
        self._plan = v1.fixed_plan(self.level)
        if like is not None:
            if plan is not None:
                raise ArgumentError("a plan is what `like` chooses: give one of them, not both")
            from mixcode.models.bytes.planning.likeness import plan_like  # no reader needs it

            plan = v1.pack_plan(plan_like(like, self._plan))
        if plan is not None:
            if not isinstance(plan, bytes):
                raise ArgumentTypeError(f"plan must be bytes, not {type(plan).__name__}")
            with ArgumentError.instead_of(FormatError, why="plan is not one that settings() gave"):
                self._plan = v1.read_plan(plan)
        self._packed = plan

    def start(self) -> v1.TreeWalker:
        return v1.TreeWalker(self._plan, Tables(v1.table_sizes(self.level), v1.window_size(0)))

    def arguments(self) -> dict[str, Any]:
        return {"level": self.level} | ({"plan": self._packed} if self._packed else {})

    def memory(self, count: int) -> int:
        return v1.table_sizes(self.level).memory(v1.window_size(0), 1)

    def __repr__(self) -> str:
        return f"BytePredictor({self.level}{', like=...' if self._packed else ''})"
