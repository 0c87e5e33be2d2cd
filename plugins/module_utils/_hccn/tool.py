"""One chip's view of hccn_tool."""

from __future__ import annotations

from typing import Callable, TypeVar

from .._host.errors import Refusal, excerpt
from .._host.tools import Answer, Runner
from .._npu.install import Install

Value = TypeVar("Value")

# Exit codes are the low byte of several enums and collide, so the text decides.
_BUSY = ("is busy", "Please try again")
_UNSET = ("no ip was preset", "no gateway was preset", "FIB table does not exist")
_UNSUPPORTED = ("not supported on this product", "not support", "Get unknown option", "Get invalid major cmd")


class UnsupportedError(Refusal):
    """This product or this release of the tool lacks the feature."""


class HccnTool:
    def __init__(self, runner: Runner, install: Install) -> None:
        program = runner.files.program(*install.hccn_tool_paths)
        if program is None:
            raise Refusal(f"there is no {install.hccn_tool_paths[0]}")
        self._runner, self._program = runner, program

    def ask(self, *arguments: object) -> Answer:
        answer = self._runner.run(self._program, arguments, _BUSY)
        if answer.status and any(phrase in answer.text for phrase in _UNSUPPORTED):
            raise UnsupportedError(f"`{answer.command}`: {excerpt(answer.text)}")
        return answer

    def query(self, parse: Callable[[str], Value], *arguments: object) -> Value | None:
        """None if the device says that the setting is not set."""
        answer = self.ask(*arguments)
        if any(phrase in answer.text for phrase in _UNSET):
            return None
        if answer.status:
            raise answer.failure()
        try:
            return parse(answer.stdout)
        except ValueError as error:
            raise answer.unknown() from error

    def prints(self, phrase: str, *arguments: object) -> bool:
        """For a query that not every release has."""
        return phrase in self._runner.run(self._program, arguments, _BUSY).text

    def change(self, *arguments: object) -> None:
        answer = self.ask(*arguments)
        if answer.status:
            raise answer.failure()
