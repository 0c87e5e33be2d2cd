"""Launches npu-smi, and tells its refusals from its failures."""

from __future__ import annotations

from typing import Callable, TypeVar

from .._facts.npu import Chip
from .._host.errors import Gaps, Refusal, UnsupportedError, excerpt
from .._host.tools import Answer, Runner, UnresponsiveError
from .generations import Generation

Value = TypeVar("Value")

_BUSY = ("because the device is used",)
UNKNOWN_QUERY = "Error parameter of -t"
_UNSUPPORTED = ("does not support", UNKNOWN_QUERY, "cannot be executed on a")


def address_of(chip: Chip, generation: Generation | None) -> list[object]:
    card: list[object] = ["-i", chip["card_id"]]
    return card if generation and not generation.has_cards else [*card, "-c", chip["chip_id"]]


class NpuSmi:
    def __init__(self, runner: Runner, program: str, gaps: Gaps) -> None:
        self._runner, self._program, self._gaps = runner, program, gaps
        self._stuck: UnresponsiveError | None = None
        self._answers: dict[tuple[object, ...], Answer] = {}

    def ask(self, parse: Callable[[str], Value], *arguments: object) -> Value:
        if self._stuck:
            raise self._stuck
        try:
            self._answers[arguments] = answer = self._runner.run(self._program, ["info", *arguments], _BUSY)
        except UnresponsiveError as error:
            self._stuck = error
            raise
        return _parsed(answer, parse)

    def recall(self, parse: Callable[[str], Value], *arguments: object) -> Value:
        """Launches the tool only for what it has not been asked yet."""
        return _parsed(self._answers[arguments], parse) if arguments in self._answers else self.ask(parse, *arguments)

    def detail(self, what: str, parse: Callable[[str], Value], *arguments: object) -> Value | None:
        try:
            return self.ask(parse, *arguments)
        except UnsupportedError as error:
            self._gaps.skip("chip", what, error)
        except Refusal as error:
            self._gaps.error("chip", what, error)
        return None


def _parsed(answer: Answer, parse: Callable[[str], Value]) -> Value:
    if any(phrase in answer.text for phrase in _UNSUPPORTED):
        raise UnsupportedError(excerpt(answer.text))
    try:
        return parse(answer.checked().stdout)
    except ValueError as error:
        raise Refusal(f"{answer.unknown()} ({error})") from error
