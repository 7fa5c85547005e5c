"""`LanguageModel`: text under a pretrained Llama, and all else as at level 9."""

import copy
import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mixcode import ArgumentError, Channel, MissingModelError, encode
from mixcode.models.bytes.model import ByteModel
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.file.model import FileModelV1
from mixcode.models.language import sources
from mixcode.models.language.v1.code import code_text
from mixcode.models.language.v1.llama import LONGEST_GUESS, LONGEST_PROMPT, Llama

DEFAULT_SOURCE = "HuggingFaceTB/SmolLM2-135M"
DEFAULT_REVISION = "93efa2f097d58c2a74874c7e644dbc9b0cee75a2"
DEFAULT_DIGEST = "c83e3d3855057c82"

_DEFAULT = {"source": DEFAULT_SOURCE, "revision": DEFAULT_REVISION, "digest": DEFAULT_DIGEST}
_WORKING_MEMORY = 480 << 20


class LanguageModel:
    """`source` is a name on the Hugging Face Hub, with a `revision` if wanted, or a folder.

    A model with a `digest`, as a file's header gives it, only names its weights. It loads none but
    the default's.
    """

    dtype = np.uint8
    alphabet = 256
    _indexed = True  # mixcode 0.2 read every model*.safetensors, whatever an index said
    _prompt = b""

    def __init__(
        self,
        source: str | os.PathLike[str] | None = DEFAULT_SOURCE,
        revision: str | None = None,
        digest: str | None = None,
    ) -> None:
        named = all(each is None or isinstance(each, str) for each in (revision, digest))
        if not (named and isinstance(source, str | os.PathLike | None)) or not (source or digest):
            raise ArgumentError("source must be a name on the Hugging Face Hub, or a folder")
        self.source, self.revision, self.digest = source, revision, digest
        self._files = FileModelV1(9)
        self.block_size, self.shortest_copy = self._files.block_size, self._files.shortest_copy

    def _find(self) -> tuple[Llama, dict[str, Any]]:
        """The checkpoint, and how a file names it."""
        source, revision = self.source, self.revision
        if self.digest not in (None, DEFAULT_DIGEST):
            raise self._missing()
        if self.digest or (source, revision) == (DEFAULT_SOURCE, None):
            source, revision = DEFAULT_SOURCE, DEFAULT_REVISION
        elif isinstance(source, os.PathLike) or os.path.isdir(str(source)):
            llama = sources.load(str(source), Path(source or ""), self._indexed)
            return llama, {"source": None, "digest": llama.digest}
        folder = sources.download(str(source), revision, self._indexed)
        llama = sources.load(str(source), folder, self._indexed)
        if self.digest not in (None, llama.digest):
            raise MissingModelError(f"the copy of {source} in {folder} is damaged: delete it")
        return llama, {"source": source, "revision": folder.name, "digest": llama.digest}

    def _llama(self) -> Llama:
        return self._find()[0].prompted(self._prompt)

    def _missing(self, instead: str = "") -> MissingModelError:
        name = repr(str(self.source)[:200]) if self.source else "one from a local folder"
        options = f"source={name if self.source else 'FOLDER'}"
        options += f",revision={self.revision[:80]!r}" if self.revision else ""
        return MissingModelError(
            f"the file needs the language model {name}, with the digest {self.digest!r:.40}"
            f"{instead}. If you trust it, pass model=LanguageModel({options}) "
            f"or --model {shlex.quote('language:' + options)}"
        )

    def settings(self) -> dict[str, Any]:
        named = self._find()[1]
        return dict(_DEFAULT) if named["digest"] == DEFAULT_DIGEST else named

    def for_reader(self, supplied: Any) -> "LanguageModel":
        if not isinstance(supplied, LanguageModel):
            if self.digest != DEFAULT_DIGEST:
                raise self._missing()
            return self
        try:
            if (digest := supplied.settings()["digest"]) != self.digest:
                raise self._missing(f", not {supplied.source} with {digest!r}")
        except (ArgumentError, MissingModelError):
            older = copy.copy(supplied)
            older._indexed = False
            with suppress(ArgumentError, MissingModelError):
                if older.settings()["digest"] == self.digest:
                    return older
            raise
        return supplied

    def given(self, reference: Bytes) -> "LanguageModel":
        """With the end of a text as its prompt."""
        model = copy.copy(self)
        model._prompt = bytes(reference.ravel()[-LONGEST_GUESS * LONGEST_PROMPT :].tolist())
        return model

    def memory(self, count: int) -> int:
        """Apart from the weights, which all blocks share."""
        return _WORKING_MEMORY + self._files.memory(count)

    def code(self, channel: Channel, symbols: Bytes) -> None:
        plan = None if channel.reading or not len(symbols) else self._plan(channel, symbols)
        outer = channel.label("settings")
        has_text = channel.low_bits(plan is not None, 1)
        channel.label(outer)
        if has_text:
            code_text(channel, symbols, self._llama(), plan, ByteModel(9).code)
        else:
            self._files.code(channel, symbols)

    def _plan(self, channel: Channel, symbols: Bytes) -> Any:
        from mixcode.models.language.planning.plans import plan_text  # a reader needs no tokenizer

        first, llama = channel.position, self._llama()

        def report(done: int) -> None:
            channel.position = first + done

        try:
            return plan_text(symbols, llama, lambda: len(encode(symbols, self._files)), report)
        finally:
            report(0)

    def __repr__(self) -> str:
        return f"LanguageModel({self.source!r})"
