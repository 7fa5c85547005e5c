"""Part one: an order of the columns, and for each the earlier ones that explain it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mixcode.models.tables.planning.costs import WIDTH, Counter, entropy
from mixcode.models.tables.planning.fitting import Fitted, Regressions
from mixcode.models.tables.planning.forms import Keyed
from mixcode.models.tables.v1.parents import BINNED, CHANGED, EXACT, view_of

SHORTEST_SEARCHED = 128  # rows
_WINDOW = 32  # columns on each side that are candidates, so that the search stays linear
_FEW_VALUES = 48  # with more, a column is looked at in bins too
_STRETCHES = 8
_WORTH_A_CONTEXT = 0.03  # bits a row
_WIDE = 40  # columns, from which each may depend on only a few
_RIVALS = 6
_WORTH_MORE_PARENTS = 6  # bits a row


@dataclass
class Links:
    """What explains a column. A context is a column, a view of it, and the bits that it saves."""

    contexts: list[tuple[int, int, float]] = field(default_factory=list)
    changes_with: int | None = None
    recurs: bool = False  # the row before is a good context
    fitted: Fitted | None = None
    exact: list[int] = field(default_factory=list)  # the best contexts of its exact values
    exact_gain: float = 0.0  # of the first of those


def _sample(count: int, size: int) -> Any:
    """In stretches, so that neighbours stay together."""
    length = min(size, count) // (_STRETCHES * WIDTH) * WIDTH
    starts = np.arange(_STRETCHES) * (count - length) // (_STRETCHES - 1)
    return (starts[:, None] + np.arange(length)).ravel()


class Graph:
    """For columns of one length. Without `mixing`, only exact values serve as contexts."""

    def __init__(self, columns: Sequence[Keyed], mixing: bool) -> None:
        count, self._columns, self._mixing = len(columns[0].codes), columns, mixing
        size = min(max((6 if mixing else 3) * count // min(len(columns), 2 * _WINDOW), 1536), 16384)
        rows = _sample(count, size)
        self._counter = Counter(len(rows), len(rows) // 4 * (count > 2 * len(rows)))
        features = [(n, view) for n, each in enumerate(columns) for view in _views(each, mixing)]
        views = [view_of(columns[n].codes[rows], columns[n].size + 1, view) for n, view in features]
        self._features, self._samples = features, np.array(views, np.int32).reshape(-1, len(rows))
        self._changes = np.array([view_of(c.codes[rows], 0, CHANGED) for c in columns], np.int32)
        self._owners = np.array([number for number, _ in self._features], np.int64)
        self._exact = np.array([view == EXACT for _, view in self._features], bool)
        self._regressions = Regressions(columns, _sample(count, max(size // 2, 768)))
        self._gains = [self._gains_for(feature) for feature in range(len(self._features))]
        most = len(columns) if len(columns) < _WIDE else min(len(columns) // 6, 24)
        self._most_needed, self._needs = most, dict[int, frozenset[int]]()

    def _near(self, number: int) -> Any:
        return np.arange(*np.searchsorted(self._owners, [number - _WINDOW, number + _WINDOW + 1]))

    def _own(self, number: int) -> range:
        return range(*np.searchsorted(self._owners, [number, number + 1]).tolist())

    def _gains_for(self, feature: int) -> tuple[Any, Any, float]:
        """The candidates, the bits that each saves, and the bits that the row before saves."""
        child, owner = self._samples[feature], self._features[feature][0]
        near = self._near(owner)
        near = near[self._owners[near] != owner]
        if self._exact[feature] and self._columns[owner].size > _FEW_VALUES:
            near = near[self._exact[near]]
        before = self._counter.gains(child, np.roll(child, 1)[None], [0]).item()
        return near, self._counter.gains(child, self._samples, near), before

    def order(self) -> list[int]:
        """One in which each column follows its best context, as far as that makes no circle."""
        edges = []
        for (owner, _), (near, gains, recurrence) in zip(self._features, self._gains, strict=True):
            for context, gain in _best(near, gains, 3):
                worth = self._worth(owner, context, gain - max(recurrence, 0) / 2)
                edges.append((-worth, owner, int(self._owners[context])))
        parents: dict[int, int] = {}
        for loss, child, parent in sorted(edges):
            ancestor = parent
            while ancestor != child and ancestor in parents:
                ancestor = parents[ancestor]
            if loss < -0.3 and child not in parents and ancestor != child:
                parents[child] = parent
        placed: dict[int, None] = {}
        for number in range(len(self._columns)):
            line = [number]
            while line[-1] in parents and line[-1] not in placed:
                line.append(parents[line[-1]])
            placed.update(dict.fromkeys(reversed(line)))
        return list(placed)

    def _worth(self, child: int, context: int, gain: float) -> float:
        """A column of few values may split numbers into series, which no count of pairs shows."""
        groups, numbers = self._columns[self._owners[context]], self._columns[child]
        splits = numbers.is_numeric and groups.size <= _FEW_VALUES < numbers.size
        return gain * 2 if splits else gain

    def links(self, number: int) -> Links:
        """Among the columns that were settled, within the limit on how many a reader needs."""
        links, most = Links(), self._most_needed
        window = range(max(number - _WINDOW, 0), number + _WINDOW + 1)
        settled = [each for each in window if each in self._needs]
        earlier = [each for each in settled if len(self._needs[each]) < most]
        links.fitted = self._fitted(number, settled, earlier)
        parents = [term.parent for term in links.fitted.fit.terms] if links.fitted else []

        def admit(parent: int) -> bool:
            allowed = max(most, len(self._needed(number, parents)))
            if len(self._needed(number, [*parents, parent])) <= allowed:
                parents.append(parent)
            return parent in parents

        for feature, gain in self._contexts(number, earlier, links):
            if len(links.contexts) < 3 and admit(self._features[feature][0]):
                links.contexts.append((*self._features[feature], gain))
        links.exact = [parent for parent in links.exact if parent in self._needed(number, parents)]
        changing = self._changes_with(number, earlier) if self._mixing else None
        links.changes_with = changing if changing is not None and admit(changing) else None
        return links

    def _fitted(self, number: int, settled: list[int], earlier: list[int]) -> Fitted | None:
        """A fit that saves much may need twice as many columns."""
        if not self._columns[number].is_numeric or self._columns[number].size <= 2:
            return None
        for candidates in settled, earlier:
            fitted = self._regressions.fit(number, candidates)
            if fitted.cost > min(fitted.plain_cost - 0.15, fitted.step_cost + 0.5):
                break
            most = self._most_needed * (1 + (fitted.cost < fitted.plain_cost - _WORTH_MORE_PARENTS))
            if len(self._needed(number, [term.parent for term in fitted.fit.terms])) <= most:
                return fitted
        return fitted._replace(fit=fitted.fit._replace(terms=()))

    def _needed(self, number: int, parents: Sequence[int]) -> frozenset[int]:
        return frozenset([number]).union(*(self._needs[each] for each in parents))

    def settle(self, number: int, parents: Sequence[int]) -> None:
        self._needs[number] = self._needed(number, parents)

    def _contexts(
        self, number: int, earlier: list[int], links: Links
    ) -> Iterator[tuple[int, float]]:
        """The best first, then the one that adds most to it, and then the other good ones."""
        allowed, rivals = np.zeros(len(self._columns), bool), []
        allowed[earlier] = True
        for feature in self._own(number):
            near, gains, recurrence = self._gains[feature]
            links.recurs |= recurrence > _WORTH_A_CONTEXT
            best = _best(near, gains * allowed[self._owners[near]], _RIVALS)
            rivals += [(gain, context, feature) for context, gain in best]
            if self._exact[feature]:
                links.exact = [self._features[each][0] for each, _ in best if self._exact[each]]
                links.exact_gain = best[0][1] if best else 0.0
        if not rivals:
            return
        rivals.sort(reverse=True)
        gain, first, child = rivals[0]
        yield first, gain
        if not self._mixing:
            yield from ((context, alone) for alone, context, _ in rivals[1:2])
            return
        taken = {self._features[first][0]}
        others = list(
            dict.fromkeys(each for _, each, _ in rivals if self._owners[each] not in taken)
        )
        values = self._samples[child]
        added = self._counter.gains(values, self._samples, others, self._samples[first]) - gain
        ranked = _best(np.array(others), added, 1)
        ranked += [(each, alone) for alone, each, _ in rivals if alone > 0.1 + gain / 8]
        for feature, saved in ranked:
            owner = self._features[feature][0]
            if owner not in taken and gain < entropy(np.bincount(values)) - 0.02:
                taken.add(owner)
                yield feature, saved

    def _changes_with(self, number: int, earlier: list[int]) -> int | None:
        """The column whose changes tell most about when this one changes."""
        if not earlier:
            return None
        gains = self._counter.gains(self._changes[number], self._changes, earlier)
        return earlier[gains.argmax()] if gains.max() > _WORTH_A_CONTEXT else None


def _views(column: Keyed, mixing: bool) -> list[int]:
    most = len(column.codes) * (7 if mixing else 4) // 8
    exact = 0 < column.size <= most and column.codes.min() < column.size
    binned = mixing and column.is_numeric and column.size > _FEW_VALUES
    return [EXACT] * bool(exact) + [BINNED] * binned


def _best(candidates: Any, gains: Any, most: int) -> list[tuple[int, float]]:
    order = np.argsort(-gains, kind="stable")[:most]
    pairs = zip(candidates[order].tolist(), gains[order].tolist(), strict=True)
    return [(candidate, gain) for candidate, gain in pairs if gain > _WORTH_A_CONTEXT]
