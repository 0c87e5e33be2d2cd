"""One chip's view of hccn_tool."""

from __future__ import annotations

from typing import Callable, TypeVar

from .._host.errors import UnsupportedError, excerpt
from .._host.tools import Answer, Runner
from .._npu.install import Install

Value = TypeVar("Value")

# Exit codes are the low byte of several enums and collide, so the text decides.
_BUSY = ("is busy", "Please try again")
_UNSET = ("no ip was preset", "no gateway was preset", "FIB table does not exist")
_UNSUPPORTED = ("not supported on this product", "not support", "Get unknown option", "Get invalid major cmd")


class HccnTool:
    def __init__(self, runner: Runner, install: Install) -> None:
        self._runner, self._program = runner, runner.files.required_program(*install.hccn_tool_paths)

    def ask(self, *arguments: object) -> Answer:
        answer = self._runner.run(self._program, arguments, _BUSY)
        if answer.status and any(phrase in answer.text for phrase in _UNSUPPORTED):
            raise UnsupportedError(f"`{answer.command}`: {excerpt(answer.text)}")
        return answer

    def query(self, parse: Callable[[str], Value], *arguments: object) -> Value | None:
        """Returns the parsed answer, or None if the device says that the setting is not set."""
        answer = self.ask(*arguments)
        if any(phrase in answer.text for phrase in _UNSET):
            return None
        try:
            return parse(answer.checked().stdout)
        except ValueError as error:
            raise answer.unknown() from error

    def prints(self, phrase: str, *arguments: object) -> bool:
        """Returns whether the output holds the phrase. It ignores a failure, since not every release has the query."""
        return phrase in self._runner.run(self._program, arguments, _BUSY).text

    def change(self, *arguments: object) -> None:
        self.ask(*arguments).checked()
