"""The content of burn-in.json, which docs/burn_in.md describes."""

from __future__ import annotations

from ...module_utils._facts.typed import NotRequired, TypedDict
from ...module_utils._host.backports import Literal

SCHEMA = 1

PortVerdict = Literal["good", "slow", "floor", "fabric", "undecided", "untested"]
ChipVerdict = Literal["good", "doubtful", "slow", "wrong", "unknown", "uncompared"]
FabricKind = Literal["switch", "uplinks", "path"]


class PairRecord(TypedDict):
    round: int
    partner: str
    # Of the slower direction. Zero if no traffic passed, and null if the test did not work.
    gbps: float | None
    note: str


class PortRecord(TypedDict):
    # `ports` or `hcas`, as in burn_in_tests.
    test: str
    # A physical id, or the name of an HCA's port.
    device: int | str
    # The switch and its port.
    cable: str | None
    line_gbps: float
    # Its best pair, and the usual pair of its peers.
    gbps: float | None
    peers_gbps: float | None
    verdict: PortVerdict
    # It was in a slow pair that no fault explains.
    unsteady: bool
    pairs: list[PairRecord]


class ChipRecord(TypedDict):
    # `compute`, `memory`, `to_chip`, `to_host` or `all_reduce`.
    test: str
    # A physical id. Null for a test of the whole host.
    device: int | None
    # TFLOPS for `compute`, and else GB/s.
    value: float | None
    peers_value: float | None
    # The other hosts whose chips have set peers_value. Empty if only the host's own have.
    peer_hosts: NotRequired[list[str]]
    verdict: ChipVerdict
    note: str


class Omitted(TypedDict):
    # As in burn_in_tests.
    test: str
    reason: str


class SoakEvent(TypedDict):
    # When it was first seen.
    time: str
    # The rule whose judgement it is, and its words.
    rule: str
    severity: str
    message: str
    evidence: str
    fix: str
    devices: list[object]


class SoakRecord(TypedDict):
    # The seconds of load that were asked for, and those that the host has had.
    duration: int
    loaded: float
    events: list[SoakEvent]
    # What was not loaded or not watched for a while, and the counters and histories that the latest round did not read.
    gaps: list[str]
    unread: list[str]
    # The highest temperature of each chip, by its physical id.
    celsius: dict[str, int]


class HostRecord(TypedDict):
    # False for a host that has only lent its ports or chips.
    is_subject: bool
    # A person has asked for this very host.
    is_named: NotRequired[bool]
    ports: list[PortRecord]
    chips: list[ChipRecord]
    left_out: list[Omitted]
    errors: list[str]
    # The required tests that did not run on all of its parts.
    unmet: NotRequired[list[Omitted]]
    soak: NotRequired[SoakRecord]


class FabricRecord(TypedDict):
    kind: FabricKind
    switches: list[str]
    pairs: list[str]


class BurnInRecord(TypedDict):
    schema: int
    created: str
    seconds: int
    tolerance_percent: float
    floor_percent: float
    rounds: int
    hosts: dict[str, HostRecord]
    fabric: list[FabricRecord]


def soak_shortfalls(record: HostRecord) -> list[str]:
    """Returns why the host's soak is not whole."""
    soak = record.get("soak")
    if not soak:
        return []
    found = [*soak["gaps"], *soak["unread"]]
    stops = [*record["errors"], *(entry["reason"] for entry in record["left_out"] if entry["test"] == "all")]
    if stops or soak["loaded"] < soak["duration"]:
        causes = stops or dict.fromkeys(entry["reason"] for entry in record["left_out"])
        found.append("; ".join([f"it was loaded for {int(soak['loaded'])} of {soak['duration']} s", *causes]))
    return found


def rate_text(gbps: float | None) -> str:
    if gbps is None:
        return "no result"
    return f"{gbps:.1f} Gb/s" if gbps else "no traffic"
