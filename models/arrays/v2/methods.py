"""The methods that version 2 adds for a column's own plane of keys."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from mixcode import Channel, VersionError
from mixcode.models.arrays.v1.methods import plan as v1
from mixcode.models.arrays.v1.methods.dispatch import KeyPlane, run_engine
from mixcode.models.arrays.v1.types import Keys
from mixcode.models.arrays.v2.contours import contour_engine
from mixcode.models.arrays.v2.knots import Surface, code_by_knots


class LaterMethod(IntEnum):
    CONTOURS = 6
    KNOTS = 7


@dataclass(frozen=True)
class KnotPlan(v1.MethodPlan):
    surface: Surface | None = None


def code_by_later_method(
    channel: Channel, method: int, plane: KeyPlane, plan: v1.MethodPlan
) -> Keys:
    domain = plane.domain
    keys = np.zeros(domain.size, np.int64) if channel.reading else plane.keys
    if method == LaterMethod.CONTOURS:
        run_engine(channel, contour_engine(domain), keys, domain)
        return keys
    if method == LaterMethod.KNOTS:
        surface = plan.surface if isinstance(plan, KnotPlan) else None
        return code_by_knots(channel, keys, domain, surface, plane.code_list)
    raise VersionError("an array is coded by a method that needs a newer version of mixcode")
