"""Turns a fleet as it is into the files of an inventory source."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from .._export.cables import cables
from .._fabric.ports import switch_of
from .._fleet.folding import folded
from .._fleet.host import Host
from .._fleet.text import listed, printable
from .._rules.engine import BLOCKING, WARN, probed
from .._rules.judgement import Finding
from . import source
from .addresses import ADDRESS_RULES, FILE_RULES, AddressWishes, site_has_addresses
from .expectations import Expectations, expecting
from .majority import grouped
from .wishes import Remarks, Wish, declaring, judged

# A warning of these rules also makes a host an exception. The others warn of what many healthy hosts have.
_ODD = (*ADDRESS_RULES, "cable-peers", "npu-count", "npu-missing")
_UNFIT = (
    *("host-unprobed", "probe-error", "npu-not-in-driver", "npu-expected", "npu-firmware", "hccn-drift", "link-down"),
    *("port-silent", "peer-family", "rdma-missing", "rdma-port-down", "rdma-gid", "rdma-device-node"),
    *("cdi-missing", "container-runtime"),
)
# The hosts of one finding that get a line of their own.
_MAX_EXPLAINED = 16


@dataclass
class Adoption:
    # By their paths in the folder.
    files: dict[str, str]
    remarks: list[str]


def _doubted_cables(hosts: Sequence[Host], findings: Sequence[Finding], doubts: Remarks) -> set[tuple[str, int]]:
    """Returns the ports that cable-peers suspects, and those on which hosts with the same switches are split."""
    strays = (it["devices"] for it in findings if it["rule"] == "cable-peers")
    doubted = {(name, int(str(key))) for devices in strays for name, keys in devices.items() for key in keys}
    switches = {host.name: {key: switch_of(port) for key, port in host.ports.items() if port["lldp"]} for host in hosts}
    ends = {name: (frozenset(own), frozenset(own.values())) for name, own in switches.items()}
    for peers in grouped(hosts, lambda host: (host.product, ends[host.name])):
        uses = Counter(cable for host in peers for cable in switches[host.name].items())
        for host in peers:
            split = {(host.name, cable[0]) for cable in switches[host.name].items() if 2 * uses[cable] <= len(peers)}
            if split - doubted:
                doubts.add("like hosts are cabled in different ways. Fill in the rows of the plan", [host])
            doubted |= split
    return doubted


def _as_adopted(host: Host, subjects: Sequence[Mapping[str, Wish]]) -> Host:
    wishes = [subject[host.name] for subject in subjects if host.name in subject]
    variables = {name: value for wish in wishes for name, value in {**wish.shared, **wish.own}.items()}
    if host.failure or not variables:
        return host
    adopted = declaring(host, **variables, given=[*host.settings["given"], *variables])
    return expecting(adopted, variables["npufleet_expect"]) if "npufleet_expect" in variables else adopted


def _exceptions(hosts: Sequence[Host]) -> Iterator[str]:
    """Yields what the next gate will say, in its own words."""
    for finding in judged(hosts, (*_ODD, *_UNFIT)):
        if finding["severity"] in BLOCKING or (finding["severity"] == WARN and finding["rule"] in _ODD):
            cause = f"{finding['severity'].upper()} {finding['rule']}: {finding['message']}"
            for name in finding["hosts"][:_MAX_EXPLAINED]:
                # How long a link has been down would differ in each run.
                evidence = finding["evidence"][name][0]
                yield f"EXCEPTION {name}: {cause}: {evidence.split(' (')[0] if 'link' in finding['rule'] else evidence}"
            if others := finding["hosts"][_MAX_EXPLAINED:]:
                yield f"EXCEPTION {folded(others)}: {cause}"


def _spare_declared(hosts: Sequence[Host], variable: str, wishes: dict[str, Wish], kept: Remarks) -> None:
    for host in (host for host in hosts if variable in host.settings["given"]):
        wish = wishes.pop(host.name, Wish()).shared.get(variable)
        own = wish.items() if isinstance(wish, dict) else ()
        lacking = [f"{key}: {value}" for key, value in own if host.expected.get(key) is None]
        advice = f". Ansible does not merge it, so add by hand: {listed(lacking)}" if lacking else ""
        kept.add(f"the inventory has its own {variable}{advice}", [host])


def adopt(hosts: Sequence[Host], outside: Collection[str], taken: Collection[str], sees_all: bool = True) -> Adoption:
    """The hosts have only the site's own settings, and `taken` has the site's groups.

    Nothing is declared for the hosts `outside` the run. Without `sees_all`, there may be more of these.
    """
    # The words of ssh differ from run to run, and the files must not.
    hosts = [replace(it, failure="unreachable") if it.is_unreachable else it for it in hosts]
    read, doubts, kept = list(probed(hosts)), Remarks(), Remarks()
    findings = judged(hosts, (*_ODD, *FILE_RULES, "rdma-port-down", "cdi-missing"))
    expectations, addresses = Expectations(read, findings, doubts), AddressWishes(read, findings, doubts)
    unread = [host.name for host in hosts if host.failure]
    # A host that was not read is held to what `all` expects, but converge gets no order to change it.
    expect = {**expectations.expect, **dict.fromkeys(outside, Wish())}
    cdi = {**expectations.cdi, **dict.fromkeys((*unread, *outside), Wish())}
    ports = {name: addresses.wishes.get(name, Wish()) for name in (*(host.name for host in hosts), *outside)}
    _spare_declared(read, "npufleet_expect", expect, kept)
    _spare_declared(read, "cdi_state", cdi, kept)
    kept.add("the inventory has its own addresses for the NPUs", filter(site_has_addresses, read))
    planned = {host.name for host in read if host.settings["gate_cabling_plan"]}
    kept.add("the inventory has its own gate_cabling_plan", (host for host in read if host.name in planned))
    sheet = cables([host for host in hosts if host.name not in planned], _doubted_cables(read, findings, doubts))

    remarks = [
        *([f"NOTE {folded(outside, 8)}: not in this run, so nothing is declared"] if outside else []),
        *(f"KEPT {folded(names, 8)}: {text}" for text, names in kept.hosts.items()),
        *(f"NOTE {folded(names, 8)}: in the cabling plan, {text}" for text, names in sheet.remarks.items()),
        *_exceptions([_as_adopted(host, (expect, cdi, ports)) for host in hosts]),
        *(f"DECIDE {folded(names, 8)}: {text}" for text, names in doubts.hosts.items()),
    ]
    files = {source.CABLES: sheet.text(), source.POINTER: source.POINTER_TEXT} if sheet.count else {}
    files[source.FLEET] = source.fleet_text(source.groups_of((expect, cdi, ports), taken, sees_all), remarks)
    return Adoption(files, list(map(printable, remarks)))
