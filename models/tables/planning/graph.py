"""Part one: an order of the columns, and for each the earlier ones that explain it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mixcode.models.tables.planning.costs import WIDTH, gains
from mixcode.models.tables.planning.fitting import Fitted, Regressions
from mixcode.models.tables.planning.forms import Keyed
from mixcode.models.tables.planning.groups import name_groups
from mixcode.models.tables.v1.parents import BINNED, CHANGED, EXACT, view_of

SHORTEST_SEARCHED = 128  # rows
_WINDOW = 32  # columns on each side that are candidates, so that the search stays linear
_FEW_VALUES = 48  # with more, a column is looked at in bins too
_STRETCHES = 8  # a multiple of _THINNED, so that any sample fills whole vectors
_THINNED, _SCREENED = 4, 3  # level 0 tries all contexts on one row in so many, and so many on all
_WORTH_A_CONTEXT, _WORTH_MIXING_IN = 0.03, 0.008  # bits a row
_WORTH_A_TERM, _WORTH_A_TERMS_TIME = 0.04, 1.0  # the same; the second at level 0, in a long block
_LONG = 1 << 16  # rows, from which a reader's time goes mostly by them
_WIDE = 40  # columns, from which each may depend on only a few
_RIVALS = 6
_WORTH_MORE_PARENTS = 6  # bits a row
_ALL = 64.0  # of a row's bits


@dataclass
class Links:
    """What explains a column. A context is a column and a view of it."""

    contexts: list[tuple[int, int]] = field(default_factory=list)
    changes_with: int | None = None
    leads: bool = False  # its codes name a group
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
    """For columns of one length. Without `mixing`, only exact values serve as contexts. A column
    that is to name a group is replaced in the list."""

    def __init__(self, columns: list[Keyed], mixing: bool) -> None:
        self._leaders = name_groups(columns)
        count, self._columns, self._mixing = len(columns[0].codes), columns, mixing
        size = max(6 * count // min(len(columns), 64), 1536) if mixing else max(count // 12, 1024)
        rows = _sample(count, size := min(size, 16384))
        self._skipped = len(rows) // 4 * (count > 2 * len(rows))
        self._codes = [each.codes.take(rows) for each in columns]
        self._features = [(n, view) for n, c in enumerate(columns) for view in _views(c, mixing)]
        views = [view_of(self._codes[n], columns[n].size + 1, view) for n, view in self._features]
        self._samples = np.array(views, np.int32).reshape(-1, len(rows))
        self._own: list[list[int]] = [[] for _ in columns]
        for feature, (number, _) in enumerate(self._features):
            self._own[number].append(feature)
        self._ranked, self._recurrence = self._rank()
        fitted = _sample(count, max(size // 2, 768) if mixing else min(size // 2, 2048))
        price = _WORTH_A_TERM if mixing or count <= _LONG else _WORTH_A_TERMS_TIME
        self._regressions = Regressions(columns, fitted, 2 if mixing else _FEW_VALUES, price)
        most = len(columns) if len(columns) < _WIDE else min(len(columns) // 6, 24)
        self._most_needed, self._needs = most, dict[int, frozenset[int]]()

    def _candidates(self) -> Any:
        """A row of contexts for each feature, with -1 for none."""
        owners, views = np.array(self._features, np.int64).reshape(-1, 2).T
        near = np.arange(len(owners))[:, None] + np.arange(-2 * _WINDOW, 2 * _WINDOW)
        others, other_views = owners.take(near, mode="clip"), views.take(near, mode="clip")
        distances = abs(others - owners[:, None])
        allowed = (near >= 0) & (near < len(owners)) & (distances > 0) & (distances <= _WINDOW)
        many = np.array([each.size > _FEW_VALUES for each in self._columns])[owners]
        allowed &= ~(many & (views == EXACT))[:, None] | (other_views == EXACT)
        near[~allowed] = -1
        if self._mixing:
            return near
        rough = gains(self._samples[:, ::_THINNED].copy(), near, 0) - _ALL * ~allowed
        return np.take_along_axis(near, np.argsort(-rough, kind="stable")[:, :_SCREENED], 1)

    def _rank(self) -> tuple[list[list[tuple[float, int]]], list[float]]:
        """For each feature, its gains and contexts from the best down, and the last row's gain."""
        samples, count = self._samples, len(self._samples)
        which = np.column_stack([count + np.arange(count), self._candidates()])
        saved = gains(np.vstack([samples, np.roll(samples, 1, 1)]), which, self._skipped)
        rows = map(zip, saved[:, 1:].tolist(), which[:, 1:].tolist())
        least = _WORTH_MIXING_IN if self._mixing else _WORTH_A_CONTEXT
        worthy = ([pair for pair in row if pair[0] > least] for row in rows)
        return [sorted(row, key=lambda pair: -pair[0]) for row in worthy], saved[:, 0].tolist()

    def order(self) -> list[int]:
        """One in which each column follows its best context, as far as that makes no circle."""
        edges = []
        for feature, (owner, _) in enumerate(self._features):
            for gain, context in self._ranked[feature][:3]:
                parent, own = self._features[context][0], max(self._recurrence[feature], 0)
                # Few values may split numbers into series, which no count of pairs shows.
                splits = self._columns[parent].size <= _FEW_VALUES < self._columns[owner].size
                edges.append(((own - gain) * (1 + splits), owner, parent))
        parents: dict[int, int] = {}
        for loss, child, parent in sorted(edges):
            ancestor = parent
            while ancestor != child and ancestor in parents:
                ancestor = parents[ancestor]
            if loss < -0.1 and child not in parents and ancestor != child:
                parents[child] = parent
        placed = dict.fromkeys(self._leaders.values())
        for number in range(len(self._columns)):
            line = [number]
            while line[-1] in parents and line[-1] not in placed:
                line.append(parents[line[-1]])
            placed.update(dict.fromkeys(reversed(line)))
        return list(placed)

    def links(self, number: int) -> Links:
        """Among the columns that were settled, within the limit on how many a reader needs."""
        leader = self._leaders.get(number)
        if leader == number or (leader is not None and not self._mixing):
            return Links(leads=True) if leader == number else Links(exact=[leader], exact_gain=_ALL)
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

        if leader is not None:
            parents.append(leader)
            links.contexts.append((leader, EXACT))
            earlier = [each for each in earlier if each != leader]
        for parent, view in self._contexts(number, earlier, links).items():
            if len(links.contexts) < (3 if self._mixing else 2) and admit(parent):
                links.contexts.append((parent, view))
        links.exact = [parent for parent in links.exact if parent in self._needed(number, parents)]
        changing = self._changes_with(number, earlier) if self._mixing else None
        links.changes_with = changing if changing is not None and admit(changing) else None
        return links

    def _fitted(self, number: int, settled: list[int], earlier: list[int]) -> Fitted | None:
        """A fit that saves much may need twice as many columns."""
        if not self._regressions.suited[number]:
            return None
        for candidates in settled, earlier:
            fitted = self._regressions.fit(number, candidates)
            if fitted.cost > min(fitted.plain_cost - 0.15, fitted.step_cost + 2):
                break
            most = self._most_needed * (1 + (fitted.cost < fitted.plain_cost - _WORTH_MORE_PARENTS))
            if len(self._needed(number, [term.parent for term in fitted.fit.terms])) <= most:
                return fitted
        return fitted._replace(fit=fitted.fit._replace(terms=()))

    def _needed(self, number: int, parents: Iterable[int]) -> frozenset[int]:
        return frozenset([number]).union(*(self._needs[each] for each in parents))

    def settle(self, number: int, parents: Iterable[int]) -> None:
        self._needs[number] = self._needed(number, parents)

    def _contexts(self, number: int, earlier: list[int], links: Links) -> dict[int, int]:
        """The best view of the best column, and then those of the other good ones."""
        allowed, features, rivals, views = set(earlier), self._features, [], dict[int, int]()
        for feature in self._own[number]:
            links.recurs |= self._recurrence[feature] > _WORTH_A_CONTEXT
            best = [each for each in self._ranked[feature] if features[each[1]][0] in allowed]
            rivals += best[:_RIVALS]
            if best and features[feature][1] == EXACT:
                exact = [features[each] for _, each in best[:_RIVALS]]
                links.exact = [parent for parent, view in exact if view == EXACT]
                links.exact_gain = best[0][0]
        rivals.sort(reverse=True)
        least, share = (0.015, 20) if self._mixing else (0.1, 8)
        for gain, context in rivals:
            if not views or gain > least + rivals[0][0] / share:
                views.setdefault(*features[context])
        return views

    def _changes_with(self, number: int, earlier: list[int]) -> int | None:
        """The column whose changes tell most about when this one changes."""
        if not earlier:
            return None
        changes = [view_of(self._codes[each], 0, CHANGED) for each in (number, *earlier)]
        saved = gains(np.array(changes, np.int32), np.arange(1, len(changes))[None], self._skipped)
        return earlier[saved.argmax()] if saved.max() > _WORTH_A_CONTEXT else None


def _views(column: Keyed, mixing: bool) -> list[int]:
    most = len(column.codes) * (7 if mixing else 4) // 8
    exact = column.size <= most and column.size + (column.counts[0] > 0) > 1
    binned = mixing and column.is_numeric and column.size > _FEW_VALUES
    return [EXACT] * bool(exact) + [BINNED] * binned
