"""What compiled classes and functions can do, and what they refuse."""

from dataclasses import dataclass

import numpy as np
import pytest
from plugins import Counts

import mixcode
from mixcode import lanes
from mixcode.models import Categorical


@mixcode.native
@dataclass
class Pair:
    first: float
    rest: np.ndarray


@mixcode.native
class Tally:
    step = 3

    def __init__(self):
        self.count, self.small, self.name = 0, np.float32(0.1), "unused"
        self.grid, self.listed = np.asfortranarray(np.ones((2, 3))), [1.5, 2.5]

    @property
    def doubled(self):
        return 2 * self.count

    def predict(self):
        return 0.5

    def update(self, symbol, times=1):
        self.count += symbol * times * self.step
        self.grid = self.grid * self.listed[0]

    def report(self):
        return Pair(self.doubled + 0.5, self.grid[:, 0].copy()), self.small * self.small


@mixcode.native
class Team:
    def __init__(self):
        self.members = [Tally(), Counts(), Tally()]

    def predict(self):
        total = 0.0
        for member in self.members:
            total += member.predict()
        return total / len(self.members)

    def update(self, symbol):
        for member in self.members:
            member.update(symbol)


def test_fields_constants_properties_and_results():
    tally = mixcode.start(Tally())
    tally.update(1)
    pair, square = tally.report()
    assert (pair.first, pair.rest.tolist()) == (6.5, [1.5, 1.5])
    assert square == np.float32(0.1) * np.float32(0.1)


def test_a_list_may_mix_classes():
    team = mixcode.start(Team())
    team.update(1)
    assert team.predict() == pytest.approx((0.5 + 2 / 3 + 0.5) / 3)
    assert (team.members[2].count, team.members[1].seen.tolist()) == (3, [1, 2])


@mixcode.native
class Shifted(Pair):
    def __init__(self, first, rest):
        super().__init__(first + 1, rest)


@mixcode.native
class Heir(Tally):
    def update(self, label):
        Tally.update(self, Tally.step)
        self.small = label

    def rows(self):
        return Categorical([self.small, 1.0]), Categorical(logits=self.listed)

    def column(self):
        return self.grid[:, 1]

    def as_list(self):
        return [self.count, 1]


def test_base_classes_lists_and_rows():
    heir = mixcode.start(Heir())._state
    heir.update(0.5)
    assert heir.column().tolist() == [1.5, 1.5]
    assert heir.as_list().tolist() == [9, 1]
    assert [row.entries.tolist() for row in heir.rows()] == [[0.5, 1], [1.5, 2.5]]


@mixcode.kernel
def item(array, index):
    return array[index]


def test_a_users_kernel_checks_its_indices():
    with pytest.raises(IndexError):
        item(np.ones(2), 2)


@mixcode.native
class Faulty:
    def __init__(self):
        self.whole, self.table, self.a, self.b = 0, {}, np.zeros(2), np.ones(2)
        self.counts = [1, 1]

    def truncate(self):
        self.whole += 0.5

    def look_up(self):
        return self.table[0]

    def misspell(self):
        return self.hole

    def swap(self):
        self.a, self.b = self.b, self.a

    def store_fraction(self):
        self.counts[0] += 0.5

    def widen(self):
        self.counts = self.counts / 2

    def say(self):
        print(self.whole)

    def build(self):
        return Shifted(1.0, self.a)

    def complain(self):
        self.whole = 7
        raise KeyError("as written")


@pytest.mark.parametrize(
    ("method", "complaint"),
    [
        ("truncate", "Faulty.whole starts as int64 but is assigned float64"),
        ("look_up", "Faulty.table is a dict"),
        ("misspell", "no attribute 'hole'"),
        ("store_fraction", "a float is stored among integers"),
        ("widen", r"Faulty.counts starts as array\(int64"),
        ("say", "cannot print"),
        ("build", "cannot run Shifted.__init__"),
        ("swap", "Faulty.a can only be assigned a new array"),
    ],
)
def test_what_would_differ_from_python_is_refused(method, complaint):
    with pytest.raises(mixcode.ModelError, match=complaint):
        getattr(mixcode.compiled(Faulty()), method)()


def test_exceptions_reach_python_with_the_state_so_far():
    faulty = mixcode.compiled(Faulty())
    with pytest.raises(KeyError, match="as written"):
        faulty.complain()
    assert faulty.whole == 7


@mixcode.kernel
def tally_both(first, second):
    first.count += 1
    second.count += 1


def test_one_object_cannot_be_passed_twice():
    tally = mixcode.compiled(Tally())
    with pytest.raises(mixcode.ArgumentError, match="twice"):
        tally_both(tally, tally)


@mixcode.kernel
def use_lanes(numbers, out, count):
    values = lanes.load_padded(numbers, 0, count, -1)
    lanes.store(out, 0, lanes.running_total(lanes.select(values > 2, values * 2, -values)))
    saturated = lanes.add_saturating(values, 32767)
    return lanes.total(values), lanes.mask_bits(values > 2), lanes.lane(saturated, 1)


def test_lanes():
    out = np.zeros(8, np.int16)
    assert use_lanes(np.int16([1, 2, 3, 4, 5]), out, mixcode.Constant(8)) == (12, 0b11100, 32767)
    assert out.tolist() == np.cumsum([-1, -2, 6, 8, 10, 1, 1, 1]).tolist()
