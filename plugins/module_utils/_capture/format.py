"""The bundle that `capture` saves and the lab replays. Long texts are lists of lines, for whoever reads it."""

from __future__ import annotations

from .._facts.typed import NotRequired, TypedDict

FORMAT = "npufleet.ascend.capture"
SCHEMA = 1


class CapturedEntry(TypedDict):
    type: str  # file, folder, link or node
    mode: NotRequired[str]
    target: NotRequired[str]
    text: NotRequired[list[str]]
    # In place of `text`, where nothing may be replaced.
    version: NotRequired[str]


class CallEnding(TypedDict):
    status: int | None
    hung: bool
    stderr: list[str]


class RecordedCall(CallEnding):
    program: str
    arguments: list[str]
    stdout: list[str]


class DcmiCall(TypedDict):
    function: str
    arguments: list[int | str]
    code: int


class DcmiRun(CallEnding):
    library: str
    calls: list[DcmiCall]


class Options(TypedDict):
    timeout: float
    tent_file: str | None
    ucx_prefix: str | None
    health: NotRequired[bool]


class Bundle(TypedDict):
    format: str
    schema: int
    architecture: str
    options: Options
    environment: dict[str, str]
    entries: dict[str, CapturedEntry]
    unreadable: dict[str, str]
    calls: list[RecordedCall]
    # Empty where no library was tried.
    dcmi: DcmiRun | dict[str, None]
