"""Model strings: `NAME[:key=value,...]`, as in `mixture:models=kt+(ctw:depth=8),restart=100`."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from mixcode.container.format.records import MAX_DEPTH, Record
from mixcode.container.registry import build, find_factory, model_names, version_of
from mixcode.errors import ArgumentError
from mixcode.fenv import default_fenv

_CONSTANTS = {"none": None, "true": True, "false": False}
_EXPONENT = re.compile(r"(?<=[\d.][eE])\+(?=\d)")  # the plus in 1e+3 joins no list


def load_model(text: str) -> Any:
    """Make the model that a string such as "mixture:restart=10" names."""
    return build(parse_model(text))


@default_fenv
def parse_model(text: str, depth: int = 0) -> Record:
    name, _, options = (part.strip() for part in text.partition(":"))
    settings: dict[str, Any] = {}
    for option in _split(options, ",") if options else ():
        key, equals, value = (part.strip() for part in option.partition("="))
        key = key.replace("-", "_")
        if not (key.isidentifier() and equals and value) or key in settings:
            raise ArgumentError(f"cannot read {option!r} in {text!r}: write key=value, each once")
        settings[key] = _parse_value(value, depth + 1)
    if "restart" in settings:
        every = settings.pop("restart")
        return _record("restart", {"model": _record(name, settings), "every": every})
    return _record(name, settings)


def _record(name: str, settings: dict[str, Any]) -> Record:
    return Record(name, version_of(find_factory(name)), settings)


def _parse_value(text: str, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ArgumentError(f"a model string may nest {MAX_DEPTH} deep")
    if len(items := _split(text, "+")) > 1:
        return [_parse_value(item, depth + 1) for item in items if item]
    if text.startswith("(") and text.endswith(")"):
        return _parse_value(text[1:-1].strip(), depth + 1)
    if len(text) > 1 and text[0] == text[-1] == "'":
        return text[1:-1]
    if text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return parse_model(text, depth) if ":" in text or text in model_names() else text


def _split(text: str, separator: str) -> list[str]:
    """Split at the separators that stand outside parentheses and quotes."""
    parts, start, depth, quoted = [], 0, 0, False
    for place, character in enumerate(text):
        quoted ^= character == "'"
        if not quoted:
            depth += (character == "(") - (character == ")")
            if character == separator and not depth and not _EXPONENT.match(text, place):
                parts.append(text[start:place].strip())
                start = place + 1
    if depth or quoted:
        raise ArgumentError(f"a parenthesis or quote in {text!r} has no partner")
    return [*parts, text[start:].strip()]


@default_fenv
def format_model(record: Record) -> str:
    """A record as a model string, for people: long lists and arrays are cut short."""
    settings = {key: value for key, value in record.settings.items() if value is not None}
    inner = settings.get("model")
    if record.name == "restart" and isinstance(inner, Record) and "every" in settings:
        text = format_model(inner)
        return f"{text}{',' if ':' in text else ':'}restart={_format_value(settings['every'])}"
    options = ",".join(f"{_printable(key)}={_format_value(v)}" for key, v in settings.items())
    return _printable(record.name) + (f":{options}" if options else "")


def _format_value(value: Any) -> str:
    if isinstance(value, Record):
        text = format_model(value)
        return f"({text})" if ":" in text else text
    if isinstance(value, np.ndarray):
        value = value.squeeze().flat[:11].tolist()
    if isinstance(value, list | tuple):
        more = "+..." if len(value) > 10 else "+" * (len(value) < 2)
        return "+".join(map(_format_value, value[:10])) + more
    return repr(value[:80]) if isinstance(value, str | bytes) else str(value)


def _printable(name: str) -> str:
    """A file's words must not steer the terminal that lists them."""
    return repr(name[:80])[1:-1]
