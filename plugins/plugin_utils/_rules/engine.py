"""What a rule is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .._fleet.host import Host

FAIL, UNKNOWN, WARN = "fail", "unknown", "warn"
SEVERITIES = (FAIL, UNKNOWN, WARN)
BLOCKING = (FAIL, UNKNOWN)
WAIVED = "waived"
# The rules that say why a value was not read.
UNREAD = ("probe-error", "npu-not-in-driver")


@dataclass(frozen=True)
class Hit:
    """`message` names the cause and no host, so that one cause on many hosts is one finding."""

    message: str
    evidence: str
    severity: str = FAIL
    # Where the rule's own fix and codes do not fit this cause.
    fix: str | None = None
    codes: tuple[str, ...] | None = None
    # Physical ids, or names of HCAs and their ports, as a waiver gives them.
    devices: tuple[object, ...] = ()
    # The hit is dropped where one of these rules blocks the host.
    symptom_of: tuple[str, ...] = ()


@dataclass(frozen=True)
class LeftOut:
    reason: str
    # The rule has still done most of its work on the host.
    in_part: bool = False


def unconfirmed(what: str, errors: Sequence[str]) -> Hit:
    """What the user has declared does not pass unread, even where the probe's error is waived."""
    return Hit(f"{what} cannot be confirmed", errors[0], UNKNOWN, "Fix what the evidence names.", symptom_of=UNREAD)


Outcome = Iterable["Hit | LeftOut"]
FleetOutcome = Iterable[tuple[Host, "Hit | LeftOut"]]
FleetCheck = Callable[[Sequence[Host]], FleetOutcome]
Subject = Callable[[Host], object]


def any_host(_host: Host) -> bool:
    return True


def npus(host: Host) -> bool:
    return host.has_npus


def ports(host: Host) -> bool:
    return bool(host.ports)


def hcas(host: Host) -> bool:
    return bool(host.hcas)


@dataclass(frozen=True)
class Rule:
    id: str
    summary: str
    fix: str
    check: FleetCheck
    # The hosts on which its silence means that they are sound. On others it has nothing to look at.
    about: Subject = any_host
    codes: tuple[str, ...] = ()
    compares_peers: bool = False


class RuleSet:
    """The rules of one subject. A check's docstring is the rule's entry in the catalogue."""

    def __init__(self, about: Subject = any_host) -> None:
        self.rules: list[Rule] = []
        self._about = about

    def for_fleet(self, rule_id: str, fix: str, **traits: Any) -> Callable[[FleetCheck], None]:
        """The check gets every host, also those without facts."""

        def register(check: FleetCheck) -> None:
            summary = " ".join((check.__doc__ or "").split())
            self.rules.append(Rule(rule_id, summary, fix, check, **{"about": self._about, **traits}))

        return register

    def for_host(self, rule_id: str, fix: str, **traits: Any) -> Callable[[Callable[[Host], Outcome]], None]:
        """The check gets each host that has facts."""

        def register(check: Callable[[Host], Outcome]) -> None:
            def check_each(hosts: Sequence[Host]) -> FleetOutcome:
                return ((host, outcome) for host in probed(hosts) for outcome in check(host))

            check_each.__doc__ = check.__doc__
            self.for_fleet(rule_id, fix, **traits)(check_each)

        return register


def probed(hosts: Sequence[Host]) -> Iterator[Host]:
    return (host for host in hosts if host.failure is None)
