"""A table's target and inputs as numbers, and the note by which a file remembers them."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Context, Decimal, InvalidOperation, localcontext
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mixcode.cli.lab.reading.numerals import decimal_mark, first_text, numbered, numerals
from mixcode.cli.lab.reading.table import Column, Table, read_table, tidy
from mixcode.errors import ArgumentError, ForeignError

MAX_STEPS = 10**15  # a float64 holds every whole number up to here
_EXACT = Context(prec=2000)  # more digits than any finite float64 has


@dataclass(frozen=True)
class Recipe:
    """What restoring a column needs to know, besides the inputs themselves."""

    target: str
    accuracy: Decimal
    places: int  # every value shows at least this many decimals
    inputs: tuple[str, ...]
    labels: tuple[str, ...] = ()  # if there are any, a step is a place among them

    def to_note(self) -> bytes:
        if self.labels:  # they may hold tabs, and JSON has none
            return json.dumps([self.target, self.inputs, self.labels], ensure_ascii=False).encode()
        return "\t".join([self.target, str(self.accuracy), str(self.places), *self.inputs]).encode()

    @staticmethod
    def from_note(note: bytes, path: Path) -> "Recipe":
        with suppress(ValueError, InvalidOperation, RecursionError):
            match b"\t" in note or json.loads(note):
                case [str(name), [_, *_] as inputs, [_, *_] as labels]:
                    texts = tuple(map(str, inputs)), tuple(map(str, labels))
                    return Recipe(name, Decimal(1), 0, *texts)
            target, accuracy, places, first, *others = note.decode().split("\t")
            recipe = Recipe(target, Decimal(accuracy), int(places), (first, *others))
            if 0 < float(recipe.accuracy) < np.inf and 0 <= recipe.places <= _EXACT.prec:
                return recipe
        raise ForeignError(f"{path} was not written by `mixlab fit`")

    def spell(self, steps: int) -> str:
        """A value as the table wrote it, if the table was consistent about trailing zeros."""
        if self.labels:
            return self.labels[steps]
        with localcontext(_EXACT):
            value = (steps * self.accuracy).normalize()
            return f"{value:.{max(_places(value), self.places)}f}"


@dataclass(frozen=True)
class Regression:
    recipe: Recipe
    inputs: NDArray[np.float64]
    steps: NDArray[np.int64]  # the targets, in units of the accuracy
    notes: list[str]


def read_regression(
    path: Path,
    target: str,
    ignored: Sequence[str] = (),
    accuracy: Decimal | None = None,
    mark: str | None = None,
    encoding: str = "UTF-8",
    labels: bool = False,
) -> Regression:
    """Read the target, and as inputs every other numeric column that is not ignored. The target is
    labels if it is mostly text."""
    table = read_table(path, tidy(target), encoding)
    goal = table.column(tidy(target))
    inputs = _input_columns(table, {goal.name, *(table.column(tidy(n)).name for n in ignored)})
    columns = tuple(column.name for column in inputs)
    if labels or first_text(goal):
        if accuracy:
            raise ArgumentError(f"--accuracy is for numbers, but {goal} holds labels")
        mark = mark or decimal_mark(inputs, table.separator)
        names, steps = numbered(goal, keep_apart=labels)
        recipe = Recipe(goal.name, Decimal(1), 0, columns, names)
    else:
        mark = mark or decimal_mark([*inputs, goal], table.separator)
        remedy = "mend or delete the row, or give --labels"
        values = list(map(Decimal, numerals(goal, mark, remedy, table.notes)))
        with localcontext(_EXACT):
            steps, accuracy = _to_steps(goal, values, accuracy, table.notes)
        recipe = Recipe(goal.name, accuracy, min(*map(_places, values), _EXACT.prec), columns)
    remedy = "mend or delete the row, or leave the column out with --ignore"
    return Regression(recipe, _matrix(inputs, mark, remedy, table.notes), steps, table.notes)


def read_inputs(path: Path, recipe: Recipe, mark: str | None, encoding: str) -> NDArray[np.float64]:
    """Read the columns that a file was coded with; the table need not hold the target."""
    table = read_table(path, recipe.inputs[0], encoding)
    inputs = [table.column(name) for name in recipe.inputs]
    targets = [each for each in table.columns if each.name == recipe.target and not recipe.labels]
    mark = mark or decimal_mark([*inputs, *targets], table.separator)
    return _matrix(inputs, mark, "it was a number when the file was made", [])


def _input_columns(table: Table, excluded: set[str]) -> list[Column]:
    inputs = []
    for column in table.columns:
        if column.name in excluded:
            continue
        if not column.name:
            table.notes.append(f"left out {column}, which has no name")
        elif (sample := first_text(column)) is None:
            inputs.append(table.column(column.name))
        else:
            content = f"text such as {sample[:40]!r}" if sample else "no values"
            table.notes.append(f"left out {column}, which holds {content}")
    if not inputs:
        raise ArgumentError("; ".join(["no numeric column is left as an input", *table.notes]))
    # The order of the inputs decides which dither each weight gets, and so the file's bytes.
    return sorted(inputs, key=lambda column: column.name)


def _matrix(inputs: list[Column], mark: str, remedy: str, notes: list[str]) -> NDArray[np.float64]:
    columns = [np.array(numerals(column, mark, remedy, notes), np.float64) for column in inputs]
    return np.column_stack(columns)


def _places(value: Decimal) -> int:
    return max(-int(value.as_tuple().exponent), 0)


def _to_steps(
    column: Column, values: list[Decimal], accuracy: Decimal | None, notes: list[str]
) -> tuple[NDArray[np.int64], Decimal]:
    places, sizes = [_places(value.normalize()) for value in values], list(map(abs, values))
    step, largest = accuracy or Decimal(1).scaleb(-max(places)), max(sizes)
    if largest > MAX_STEPS * step or not 0 < float(step) < np.inf:
        row = places.index(max(places)) if step < 1 and not accuracy else sizes.index(largest)
        raise column.error(
            row,
            f"with {column.cells[row][:40]!r} the column needs more than 15 digits; "
            f"round it with --accuracy, such as 1e{largest.adjusted() - 5}",
        )
    steps = [round(value / step) for value in values]
    if moved := sum(count * step != value for count, value in zip(steps, values, strict=True)):
        notes.append(f"rounded {moved} of the values in {column} to multiples of {step}")
    return np.array(steps, np.int64), step
