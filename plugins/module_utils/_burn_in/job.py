"""What the controller asks of a host in one round, and what it gets back."""

from __future__ import annotations

from .._facts.typed import NotRequired, TypedDict

# A host has it for the time of a round.
FOLDER = "/run/npufleet-burn-in"
# The names of burn_in_tests.
PORTS, HCAS, CHIPS, HCCL = "ports", "hcas", "chips", "hccl"
ALL_REDUCE = "all_reduce"

# How a test ended. SILENT is a fault of the link only if the other end's test has worked.
# UNFIT is a port on which the tool refuses our test.
MEASURED, BROKEN, SILENT, ERROR, UNFIT = "measured", "broken", "silent", "error", "unfit"


class Endpoint(TypedDict):
    test: str
    # A physical id and the chip's number on its card, or an HCA's name and the number of its port.
    device: str
    number: int
    gid: int | None
    numa_node: int | None
    traffic_class: int | None
    # Where its receiver is called.
    address: str
    tcp_port: int


class PairTest(TypedDict):
    own: Endpoint
    partner: Endpoint
    receives_first: bool


class ChipTest(TypedDict):
    test: str
    logic_ids: list[int]


class Job(TypedDict):
    id: str
    pairs: list[PairTest]
    chips: list[ChipTest]
    # The seconds of traffic in each direction, and those after which one call of a tool is given up.
    seconds: int
    limit: float
    # How long the other hosts may take to start, if the controller does not say that they have.
    lease: float
    # In a soak: whether the host is watched, and for how many seconds the chips' tests are repeated.
    is_watched: NotRequired[bool]
    repeats_for: NotRequired[int]


class Outcome(TypedDict):
    state: str
    value: float | None
    note: str


class Results(TypedDict):
    id: str
    # In the order of the job's pairs, and then of its chips.
    outcomes: list[Outcome]
    errors: list[str]
    # The user that has ended the round. There are then outcomes only of the tests that came before it.
    busy: NotRequired[str]
    # Of a watched round: the time of the load, and the readings, which `watch.unpacked` opens.
    seconds: NotRequired[float]
    readings: NotRequired[list[str]]


def measured(value: float) -> Outcome:
    return {"state": MEASURED, "value": value, "note": ""}


def unmeasured(state: str, note: object) -> Outcome:
    return {"state": state, "value": None, "note": str(note)}
