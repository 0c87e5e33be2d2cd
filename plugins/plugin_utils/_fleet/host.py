"""One host as the controller sees it: its facts, and the settings that the inventory gives it."""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any, cast

from ...module_utils._facts.host import HostFacts, NodeFacts
from ...module_utils._facts.npu import Chip, NpuFacts, Port
from ...module_utils._facts.rdma import Hca, RdmaFacts
from ...module_utils._facts.repair import Fence, Incident, Quarantine
from ...module_utils._facts.typed import TypedDict
from ...module_utils._hccn import conf
from ...module_utils._hccn.ping import Ping
from ...module_utils._hccn.settings import PortValues
from ...module_utils._host.backports import cached_property
from ...module_utils._npu.generations import BY_NAME, Generation
from .._history.blame import BlameRecord
from .._history.memory import Event
from .._history.parts import Kind, Part, Rise, Sample, paired, parts_of, rise, route_part
from .._history.sightings import Sighting
from .burn_in_record import HostRecord

if TYPE_CHECKING:
    from .settings import Settings
    from .variables import Expect


def plain(value: Any) -> Any:
    """Returns a copy without Ansible's lazy containers and tagged strings."""
    return json.loads(json.dumps(value, default=str))


def _sharing(value: Any, like: Any) -> Any:
    """Returns the value, with the objects of `like` in place of its own equal ones, to save memory."""
    if type(value) is not type(like):
        return value
    if value == like:
        return like
    if isinstance(value, dict):
        return {sys.intern(key): _sharing(own, like.get(key)) for key, own in value.items()}
    return [*map(_sharing, value, like), *value[len(like) :]] if isinstance(value, list) else value


class SavedHost(TypedDict, total=False):
    """What a snapshot keeps of a host: its facts and the site's checks, or why there are none."""

    facts: NodeFacts
    checks: list[dict[str, object]] | None
    failure: str


def _nothing() -> Any:
    """Returns the empty settings or facts of a host that has a `failure`."""
    return {}


@dataclass
class Host:
    name: str
    settings: Settings = field(default_factory=_nothing)
    npu: NpuFacts = field(default_factory=_nothing)
    rdma: RdmaFacts = field(default_factory=_nothing)
    system: HostFacts = field(default_factory=_nothing)
    # Why there are no facts.
    failure: str | None = None
    converge_failures: list[str] = field(default_factory=list)
    # The site's own checks, the pings that the host sent, its earlier self, and its rows of the cabling plan.
    checks: list[dict[str, object]] | None = None
    pings: list[Ping] | None = None
    baseline: Host | None = None
    cabling: dict[int, tuple[str, str]] | None = None
    # What a burn-in has measured just before this gate.
    burn_in: HostRecord | None = None
    # When its facts were read.
    read_at: datetime = field(default_factory=lambda: datetime.now(timezone.utc), compare=False)
    # When the probe began. What another run has read since then may be newer.
    asked_at: datetime | None = field(default=None, compare=False)
    # Its record of quarantine, from the host or else from gate_history.
    hold: Quarantine | None = None
    # From gate_history, with those that have closed.
    incidents: Sequence[Incident] = ()
    # From gate_history, what diagnoses have blamed on it and on its present parts.
    culprits: Sequence[BlameRecord] = ()
    # From gate_history, the earlier samples of each part by its present name. Each counter is in one of them.
    past: dict[str, list[Sample]] | None = None
    # What has happened to its present parts within gate_history, oldest first.
    events: list[Event] = field(default_factory=list)
    # In a gate, the episodes of its node check, oldest first.
    sightings: Sequence[Sighting] = ()
    # The serial of each NPU that it had at its last gate.
    had_npus: Sequence[str | None] = ()
    # The history saw one of its device links up.
    had_link: bool = False
    # The history knows a like host, outside this run, with a link up.
    peers_had_link: bool = False

    @classmethod
    def from_record(cls, name: str, record: SavedHost, settings: Settings | None = None) -> Host:
        host = cls(name, settings or _nothing(), failure=record.get("failure"), checks=record.get("checks"))
        facts = record.get("facts")
        if facts:
            host.npu, host.rdma, host.system = facts["npufleet_npu"], facts["npufleet_rdma"], facts["npufleet_host"]
            host.hold = host.system.get("quarantine")
        return host

    def sharing_with(self, other: Host) -> Host:
        """Returns a copy that shares its equal facts with the other host. Neither's facts may change afterwards."""
        parts = ("settings", "npu", "rdma", "system")
        return replace(self, **{name: _sharing(getattr(self, name), getattr(other, name)) for name in parts})

    def record(self) -> SavedHost:
        """Returns what a snapshot keeps. It has no settings, since the gate takes those from the inventory."""
        if self.failure:
            return {"failure": self.failure}
        facts: NodeFacts = {"npufleet_npu": self.npu, "npufleet_rdma": self.rdma, "npufleet_host": self.system}
        return {"facts": facts, "checks": self.checks}

    @property
    def expected(self) -> Expect:
        return self.settings.get("npufleet_expect") or _NO_EXPECTATIONS

    @cached_property
    def fabric(self) -> tuple[object, ...]:
        """The key of its device fabric. Hosts with the same key can share a job."""
        return self.npu["generation"], self.expected["fabric"]

    @cached_property
    def product(self) -> tuple[object, ...]:
        chips = (chip for chip in self.npu["devices"] if chip["name"])
        return (*self.fabric, *next(((chip["name"], chip["npu_name"]) for chip in chips), ()))

    @cached_property
    def build(self) -> tuple[object, ...]:
        """The key that the servers of one model share."""
        return self.product, self.system["architecture"], next((chip["board_id"] for chip in self.npu["devices"]), None)

    @property
    def generation(self) -> Generation | None:
        return BY_NAME.get(self.npu["generation"])

    @property
    def is_unreachable(self) -> bool:
        return (self.failure or "").startswith("unreachable")

    @property
    def has_npus(self) -> bool:
        return self.npu["generation"] != "none"

    @cached_property
    def chips(self) -> dict[int, Chip]:
        """The NPUs by physical id, in the order of `npu-smi info -m`."""
        return {chip["physical_id"]: chip for chip in self.npu["devices"] if chip["physical_id"] is not None}

    @property
    def fences(self) -> dict[int, Fence]:
        """The fences, by the physical id of their chips."""
        return {fence["physical_id"]: fence for fence in self.system.get("fences", ())}

    @property
    def serving(self) -> dict[int, Chip]:
        """The chips that jobs may be offered. None is, while the fences cannot be read."""
        fences = self.chips if self.errors("fence") else self.fences
        return {key: chip for key, chip in self.chips.items() if key not in fences}

    @cached_property
    def ports(self) -> dict[int, Port]:
        """The chips' RoCE ports, by physical id."""
        return {physical_id: chip["port"] for physical_id, chip in self.chips.items() if chip["port"]}

    @cached_property
    def stored_ports(self) -> dict[int, PortValues]:
        """What hccn.conf gives each port at boot, by physical id."""
        return conf.stored_values(self.npu["hccn_conf"]["text"] or "")

    @cached_property
    def hcas(self) -> dict[str, Hca]:
        return {hca["name"]: hca for hca in self.rdma["devices"]}

    @cached_property
    def parts(self) -> list[Part]:
        drops = self.rdma.get("default_route_drops")
        return [*parts_of(self.chips, self.hcas), *([route_part(drops)] if drops else [])]

    @property
    def has_earlier(self) -> bool:
        return self.baseline is not None or self.past is not None

    def rises(self, kind: Kind) -> list[Rise]:
        """Returns how far the parts' counters have risen since the baseline, or else since the last gate.

        A part that is new, or was not read then, has no rise. Counters that the last gate missed, and an earlier one
        read, have a rise of their own, which comes first.
        """
        return [one for one in self._rises if one.part.kind == kind] if self.has_earlier else []

    @cached_property
    def _rises(self) -> list[Rise]:
        own = [part for part in self.parts if part.counters]
        baseline = self.baseline
        if baseline:
            pairs = [(part, Sample(baseline.read_at, old.counters)) for part, old in paired(own, baseline.parts)]
        else:
            pairs = [(part, old) for part in own for old in reversed((self.past or {}).get(part.name, []))]
        return [rise(part, Sample(self.read_at, part.counters), old) for part, old in pairs if old.counters]

    def errors(self, *areas: str) -> list[str]:
        """Returns what the probes could not read in these areas."""
        found = (error for facts in (self.npu, self.rdma, self.system) for error in facts.get("errors", ()))
        return [f"{error['what']}: {error['why']}" for error in found if error["area"] in areas]


_NO_EXPECTATIONS = cast("Expect", defaultdict(lambda: None))
