"""Takes structure out of a plane of integers: a mask, a common step, remainders, differences."""

import functools
from collections.abc import Callable

import numpy as np

from mixcode import Channel, DamagedError
from mixcode.models.arrays.v1.domain import CodePlane, Domain
from mixcode.models.arrays.v1.methods.dispatch import KeyPlane, code_by_method
from mixcode.models.arrays.v1.planner import IntegerPlan, Plan, Planner
from mixcode.models.arrays.v1.structure.grids import bits_of, from_bits
from mixcode.models.arrays.v1.syntax import code_flag, code_key, code_number, code_word
from mixcode.models.arrays.v1.types import Array, Flags, Keys

Stage = Callable[[Channel, IntegerPlan], Keys]
CodeRest = Callable[[Domain], Array]

HIGHEST_ORDER = 7  # of differences
MAX_VERBATIM = 128  # values


def code_integers(channel: Channel, keys: Keys, domain: Domain, planner: Planner) -> Keys:
    """Code the keys that are present. What comes back under the mask is arbitrary."""
    if domain.count <= 1:
        spelt = [code_key(channel, key) for key in domain.present(keys).tolist()]
        return domain.scatter(np.array(spelt, np.int64))
    plan = planner.integers(keys, domain)
    return _code_masked(channel, plan, plan.mask(), _code_remainders)


def code_mask(channel: Channel, plan: Plan, mask: Flags | None) -> Flags | None:
    """Which of the places that are present become masked, if any."""
    domain, planner = plan.domain, plan.planner
    if not code_flag(channel, mask is not None and domain.present(mask).any()):
        return None
    keys = np.zeros(domain.size, np.int64) if mask is None else mask.astype(np.int64)
    found: Flags = code_integers(channel, keys, domain.companion(), planner) != 0
    return found if domain.mask is None else found & ~domain.mask


def code_apart(channel: Channel, plan: Plan, mask: Flags | None, rest: CodeRest) -> Array:
    """Code a mask and the bits of the values under it, and have `rest` code the others."""
    values, domain, planner = plan.values, plan.domain, plan.planner
    if (mask := code_mask(channel, plan, mask)) is None:
        return rest(domain)
    if (count := int(np.count_nonzero(mask))) == domain.count:
        raise DamagedError("a plane of an array is wholly masked")
    exceptions = code_integers(channel, bits_of(values[mask]), domain.listing(count), planner)
    values = rest(domain.without(mask))
    values[mask] = from_bits(exceptions, values.dtype)
    return values


def _code_masked(channel: Channel, plan: IntegerPlan, mask: Flags | None, stage: Stage) -> Keys:
    def code_rest(domain: Domain) -> Keys:
        rest = plan if domain is plan.domain else plan.planner.integers(plan.values, domain)
        return _code_multiples(channel, rest, stage)

    return code_apart(channel, plan, mask, code_rest)


def _code_multiples(channel: Channel, plan: IntegerPlan, code_rest: Stage) -> Keys:
    """An origin, and a step that divides every distance from it: 0 if all keys are equal."""
    origin, step = plan.origin_and_step()
    origin, step = code_key(channel, origin), code_key(channel, step)
    if not step:
        return np.full(plan.domain.size, origin)
    if not channel.reading:
        keys = plan.values - origin if step == 1 else (plan.values - origin) // step
        plan = plan.scaled(keys, origin, step)
    keys = code_rest(channel, plan)
    return (keys if step == 1 else keys * step) + origin


def _code_remainders(channel: Channel, plan: IntegerPlan) -> Keys:
    divisor = code_number(channel, plan.divisor(), 1 << 62)
    if not divisor:
        return code_differences(channel, plan)
    domain, planner = plan.domain, plan.planner
    quotients, remainders = np.divmod(plan.values, divisor)
    quotients = code_differences(channel, planner.integers(quotients, domain))
    return quotients * divisor + code_integers(channel, remainders, domain.companion(), planner)


def code_differences(channel: Channel, plan: IntegerPlan, table: CodePlane | None = None) -> Keys:
    """Code the keys as they are, or their first few and then their differences of some order.
    `table` codes a list of the keys, if they are floats'."""
    domain = plan.domain
    order = code_number(channel, plan.difference_order(), min(HIGHEST_ORDER, domain.count - 1))
    if not order:
        return _code_rest(channel, plan, table)
    series, firsts = domain.present(plan.values), []
    for _ in range(order):
        firsts.append(code_key(channel, series[0]))
        series = np.diff(series)
    steps = domain.scatter(np.concatenate((np.full(order, series[0]), series)))
    plan = plan.planner.integers(steps, domain)
    steps = _code_masked(channel, plan, plan.difference_mask(order), _code_rest)
    series = domain.present(steps)[order:]
    for first in reversed(firsts):
        series = np.cumsum(np.concatenate(([first], series)))
    return domain.scatter(series)


def _code_rest(channel: Channel, plan: IntegerPlan, table: CodePlane | None = None) -> Keys:
    if plan.domain.count <= MAX_VERBATIM and code_flag(channel, plan.is_verbatim()):
        return _code_verbatim(channel, plan.values, plan.domain)
    code_list = functools.partial(code_integers, planner=plan.planner)
    keys = np.zeros(plan.domain.size, np.int64) if channel.reading else plan.values
    plane = KeyPlane(keys, plan.domain, plan.wasted_bits, table or code_list, code_list)
    return code_by_method(channel, plane, plan.method())


def _code_verbatim(channel: Channel, keys: Keys, domain: Domain) -> Keys:
    """The least key, and each key's distance from it in a fixed number of bits."""
    present = domain.present(keys)
    least = code_key(channel, present.min())
    distances = (present - least).view(np.uint64).tolist()
    width = code_number(channel, max(distances).bit_length(), 64)
    distances = [code_word(channel, distance, width) for distance in distances]
    return domain.scatter(np.array(distances, np.uint64).view(np.int64) + least)
