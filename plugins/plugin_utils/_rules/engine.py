"""What a rule is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Callable, Iterable, NamedTuple, Sequence, Tuple

from ...module_utils._facts.npu import Port
from ...module_utils._facts.repair import Part
from ...module_utils._facts.typed import TypedDict
from .._faults.remedies import Remedy
from .._fleet.host import Host

if TYPE_CHECKING:
    from typing_extensions import Unpack

FAIL, UNKNOWN, WARN = "fail", "unknown", "warn"
SEVERITIES = (FAIL, UNKNOWN, WARN)
BLOCKING = (FAIL, UNKNOWN)
WAIVED = "waived"
HARDWARE, NETWORK = "hardware", "network"
# It starts the id of each of the site's own checks.
SITE_PREFIX = "site-"
# The rules that say why a value was not read.
UNREAD = ("probe-error", "npu-not-in-driver")
# The rules that find a chip gone.
CHIP_LOST = ("npu-not-in-driver", "npu-count", "npu-missing")
# The parts whose errors can explain a lost or silent device.
OF_NPUS, OF_HCAS = ("npu", "pcie"), ("hca", "pcie")
# A counter must stand still for this long before its rise is no longer reported.
QUIET = timedelta(days=1)
Awaited = Tuple[Tuple[str, float], ...]


@dataclass(frozen=True)
class Hit:
    """A fault that a rule has found. `message` names no host, so that one cause on many hosts is one finding."""

    message: str
    evidence: str
    severity: str = FAIL
    # Where the rule's own fix and codes do not fit this cause.
    fix: str | None = None
    codes: tuple[str, ...] | None = None
    # Physical ids, or names of HCAs and their ports, as a waiver gives them.
    devices: tuple[object, ...] = ()
    # The hit is dropped where one of these rules blocks the host, or has had its chips fenced.
    symptom_of: tuple[str, ...] = ()
    # Where the rule's own do not fit this cause.
    fixed_by: tuple[str, ...] | None = None
    # The other hosts of a clash. No run without them shows that it has ended.
    rivals: tuple[str, ...] = ()
    # What a later run must see, with its amount, in place of what `examines` shows now.
    awaits: Awaited = ()
    # It tells of something that has happened, and stands until then, also where it only warns or is left out.
    until: datetime | None = None
    # What can help. A hit with a fix of its own does not take the rule's remedy.
    remedy: Remedy = None
    # Where the rule's own do not fit this cause.
    cites: tuple[str, ...] | None = None


class LeftOut(NamedTuple):
    reason: str
    # The rule has still done most of its work on the host.
    in_part: bool = False


def unconfirmed(what: str, errors: Sequence[str]) -> Hit:
    """Returns a hit for a declared value that was not read. It blocks even where the probe's error is waived."""
    return Hit(f"{what} cannot be confirmed", errors[0], UNKNOWN, "Fix what the evidence names.", symptom_of=UNREAD)


def why_not_up(port: Port) -> tuple[str, ...]:
    """Returns the rules that explain a port whose link is down or was not read."""
    return ("link-down",) if port["link"] == "DOWN" else UNREAD if port["link"] is None else ()


Outcome = Iterable["Hit | LeftOut"]
FleetOutcome = Iterable[Tuple[Host, "Hit | LeftOut"]]
FleetCheck = Callable[[Sequence[Host]], FleetOutcome]
Subject = Callable[[Host], object]
# A hit's device or None for the whole host, and what was examined there.
Examined = Iterable[Tuple[object, str]]
# It ends what a test under load has examined, unless the host was compared only with itself.
OTHER_HOSTS = "other hosts"


def any_host(_host: Host) -> bool:
    return True


def npus(host: Host) -> bool:
    return host.has_npus


def examined(device: object, what: str) -> str:
    """Returns an entry of `Examined` in words."""
    if device is None:
        return what
    return f"{what} on NPU {device}" if isinstance(device, int) else f"{what} on {device}"


def health_signals(host: Host) -> Examined:
    """Lists the health signals if they were read. Without them, a rule sees less and may not know it."""
    has_all = all("counters" in chip for chip in host.npu["devices"]) and host.settings["probe_health"]
    return [(None, "the health signals")] if has_all else []


def ports(host: Host) -> bool:
    return bool(host.ports)


def hcas(host: Host) -> bool:
    return bool(host.hcas)


def runs_jobs(host: Host) -> bool:
    return host.has_npus or bool(host.hcas)


@dataclass(frozen=True)
class Rule:
    id: str
    summary: str
    fix: str
    check: FleetCheck
    # The hosts on which its silence means that they are sound. On others it has nothing to look at.
    about: Subject = any_host
    # The facts that it rests on, as readings.py spells them. It is listed as left out where a host lacks one.
    reads: tuple[str, ...] = ()
    # The roles of converge, and the packages, that can fix what it finds.
    fixed_by: tuple[str, ...] = ()
    # What can help where its own fix applies.
    remedy: Remedy = None
    codes: tuple[str, ...] = ()
    # It wants hosts to be alike, which they are not in the middle of a roll.
    compares_peers: bool = False
    # It can miss a fault when it sees only some of the fleet.
    needs_peers: bool = False
    # A running job would make it fail.
    needs_idle: bool = False
    # Only a burn-in can show what it finds, so no plain gate clears a host of it.
    needs_load: bool = False
    # It judges `Host.rises`, and is listed as left out on a host that has no earlier reading.
    needs_earlier: bool = False
    # It judges each host alone, so it may be given the fleet in parts.
    is_per_host: bool = False
    # The variables that it holds a host against, such as `npufleet_expect.npu_count`.
    declared: tuple[str, ...] = ()
    # What it has examined, where `reads` does not tell, and the variables that make it do so. A blank value
    # stands for the one that it was run with.
    examines: Callable[[Host], Examined] | None = None
    asks_for: tuple[tuple[str, str], ...] = ()
    # Its warnings are about other, lesser faults of a part, and not what is left of a failure.
    warns_of_lesser: bool = False
    # It is about this run or this moment, and not about a fault, so it opens no incident.
    is_momentary: bool = False
    # It cannot name the cause, so what the host's logs say of these parts is added to its evidence.
    cites: tuple[str, ...] = ()
    # Its failures are broken parts, of the class `hardware` or `network`, and not wrong settings.
    finds: str = ""
    # Only a diagnosis opens its incidents. This gives each part that a burn-in can load, and whether it has passed.
    under_load: Callable[[Host], Mapping[Part, bool]] | None = None

    def remedy_for(self, hit: Hit) -> Remedy:
        return hit.remedy if hit.remedy or hit.fix else self.remedy


class Traits(TypedDict, total=False):
    about: Subject
    reads: tuple[str, ...]
    fixed_by: tuple[str, ...]
    remedy: Remedy
    codes: tuple[str, ...]
    compares_peers: bool
    needs_peers: bool
    needs_idle: bool
    needs_load: bool
    needs_earlier: bool
    is_per_host: bool
    declared: tuple[str, ...]
    examines: Callable[[Host], Examined]
    asks_for: tuple[tuple[str, str], ...]
    warns_of_lesser: bool
    is_momentary: bool
    cites: tuple[str, ...]
    finds: str
    under_load: Callable[[Host], Mapping[Part, bool]]


class RuleSet:
    """The rules of one subject, with the traits that they share. A check's docstring is its entry in the catalogue."""

    def __init__(self, **shared: Unpack[Traits]) -> None:
        self.rules: list[Rule] = []
        self._shared = shared

    def for_fleet(self, rule_id: str, fix: str, **own: Unpack[Traits]) -> Callable[[FleetCheck], None]:
        """Registers a check that gets all hosts at once, also those without facts."""

        def register(check: FleetCheck) -> None:
            traits: Traits = {**self._shared, **own}
            self.rules.append(Rule(rule_id, " ".join((check.__doc__ or "").split()), fix, check, **traits))

        return register

    def for_host(self, rule_id: str, fix: str, **own: Unpack[Traits]) -> Callable[[Callable[[Host], Outcome]], None]:
        """Registers a check that is called for each host that has facts."""

        def register(check: Callable[[Host], Outcome]) -> None:
            def check_each(hosts: Sequence[Host]) -> FleetOutcome:
                return ((host, outcome) for host in probed(hosts) for outcome in check(host))

            check_each.__doc__ = check.__doc__
            own["is_per_host"] = True
            self.for_fleet(rule_id, fix, **own)(check_each)

        return register


def probed(hosts: Sequence[Host]) -> Iterator[Host]:
    return (host for host in hosts if host.failure is None)
