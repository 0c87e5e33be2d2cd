"""Rules about the error counters of HCAs, and about what a single reading of any link's counters shows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from statistics import median_low
from typing import NamedTuple

from .._fabric.link_signs import links_of, span
from .._fleet.host import Host
from .._fleet.text import listed
from .._history.parts import ROUTE, Part
from .engine import NETWORK, QUIET, WARN, FleetOutcome, Hit, Outcome, RuleSet, hcas, probed, runs_jobs
from .link_health import cause_of_errors
from .rdma import ports_for_jobs

RULES = RuleSet(about=hcas, finds=NETWORK)

# A boot alone takes a netdev's carrier down and up again.
_ALLOWED = {"carrier_changes": 4, "carrier_down_count": 2}


class _Limit(NamedTuple):
    message: str
    # A start, a moved cable or a killed job can cause fewer.
    least: int
    # Null for a counter that rises with the load, so that only the peers can tell what is normal.
    per_day: float | None


_DROPS, _ERRORS = "A link has gone down again and again", "A link has counted many errors"
_LOSSES = "A port has lost far more packets than its peers"
_LIMITS = {
    **dict.fromkeys(("link_downed", "carrier_down_count"), _Limit(_DROPS, 10, 0.5)),
    **dict.fromkeys(("link_error_recovery", "local_link_integrity_errors"), _Limit(_ERRORS, 10, 1)),
    **dict.fromkeys(("symbol_error", "port_rcv_errors", "mac_rx_fcs_err_pkt_num"), _Limit(_ERRORS, 200, 50)),
    **dict.fromkeys(("hccs_errors", "sio_errors", "pcie_errors"), _Limit(_ERRORS, 200, 50)),
    **dict.fromkeys(("hccs_retries", "crc_error_sum", "retry_req_sum"), _Limit(_ERRORS, 2000, 500)),
    **dict.fromkeys(("req_transport_retries_exceeded", "retry_exceeded_err"), _Limit(_LOSSES, 100, None)),
    **dict.fromkeys(
        ("local_ack_timeout_err", "roce_rx_err_pkt_num", "roce_tx_err_pkt_num"), _Limit(_LOSSES, 1000, None)
    ),
    **dict.fromkeys(("packet_seq_err", "out_of_sequence"), _Limit(_LOSSES, 100_000, None)),
}
# Beside its peers, a count stands out from this multiple of their rate, and of the least count.
_OF_PEERS, _OF_LEAST = 20, 3
_DAY = 86400


def _kind(counter: str) -> str:
    """Returns the counter's name without that of its netdev."""
    return counter.rpartition(" ")[2]


@RULES.for_host(
    "rdma-counters",
    "Check the cable and optics for link and symbol errors, and PFC and ECN for the others.",
    reads=("rdma.devices.ports.counters",),
    needs_earlier=True,
)
def _growth(host: Host) -> Outcome:
    """With `gate_history` or `gate_baseline`: warns of an HCA's error counter that has grown."""
    message = f"An error counter has grown since the {'baseline' if host.baseline else 'last gate'}"
    for part, more, __ in host.rises("hca"):
        for name, count in more.items():
            if count > _ALLOWED.get(_kind(name), 0):
                yield Hit(message, f"{part.name} {name}: {count} more", WARN, devices=(part.device,))


@RULES.for_host(
    "rdma-counter-full",
    "Check the cable and optics. Then reset the counters with `perfquery -R`, or reload the driver.",
    reads=("rdma.devices.ports.full_counters",),
)
def _full(host: Host) -> Outcome:
    """Warns of an HCA's error counter that has stopped at its highest value, and so can show no rise."""
    for label, port in ports_for_jobs(host).items():
        if port["full_counters"]:
            counts = listed(f"{name} at {port['counters'][name]}" for name in port["full_counters"])
            message = "An error counter is full, so the gate cannot tell whether errors go on"
            yield Hit(message, f"{label}: {counts}", WARN, devices=(label,))


def _days(host: Host) -> float:
    """Returns the uptime. An unknown one counts as long, which raises the limits."""
    seconds = host.system["machine"]["uptime_seconds"]
    return 365 if seconds is None else max(seconds / _DAY, 1)


def _high_counts(host: Host) -> list[tuple[Part, str]]:
    """Returns the counters above their least count, unless another rule judges them or has found their cause."""
    high = [
        (part, name)
        for part in host.parts
        for name, count in part.counters.items()
        if count and _kind(name) in _LIMITS and count >= _LIMITS[_kind(name)].least
    ]
    if not high:
        return []
    links, in_use = links_of(host), ports_for_jobs(host)
    aside = {link.part for link in links if cause_of_errors(host, link, links)}
    aside.update(f"{name}:{port['number']}" for name, hca in host.hcas.items() for port in hca["ports"])
    aside.difference_update(label for label, port in in_use.items() if not port.get("full_counters"))
    of_hcas = {name for port in in_use.values() for name in port["counters"]}
    high = [(part, name) for part, name in high if part.name != ROUTE or name not in of_hcas]
    # With an earlier reading, the rise tells more than the total.
    risen = {(one.part.name, name) for part, __ in high for one in host.rises(part.kind) for name in one.more}
    return [(part, name) for part, name in high if part.name not in aside and (part.name, name) not in risen]


@RULES.for_fleet(
    "link-totals",
    "Check the cable and the optics at both ends, and the switch's log. For a link between chips, reseat the board.",
    about=runs_jobs,
    reads=("system.machine.uptime_seconds", "rdma.default_route_drops"),
)
def _totals(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns, without any earlier reading, of a link whose count of drops, errors or lost packets is far too high for
    the host's uptime, or beside its peers. It covers HCAs, the NPUs' ports, HCCS, PCIe and the default route."""
    high = [(host, part, name) for host in filter(runs_jobs, probed(hosts)) for part, name in _high_counts(host)]
    if not high:
        return
    wanted = {_kind(name) for *__, name in high}
    rates: dict[Hashable, list[float]] = defaultdict(list)
    for host in probed(hosts):
        for part in host.parts:
            for name, count in part.counters.items():
                if _kind(name) in wanted:
                    rates[host.product, _kind(name)].append(count / _days(host))
    usual = {group: median_low(found) for group, found in rates.items()}
    for host, part, name in high:
        count, limit = part.counters[name], _LIMITS[_kind(name)]
        rate, peers = count / _days(host), usual[host.product, _kind(name)]
        stands_out = count >= _OF_LEAST * limit.least and rate >= _OF_PEERS * peers
        if stands_out or (limit.per_day and rate >= limit.per_day):
            uptime = host.system["machine"]["uptime_seconds"]
            evidence = f"{part.name} {name}: {count} {f'in {span(uptime)}' if uptime else 'since the boot'}"
            evidence += f", where its peers have about {peers * _days(host):.0f}" if stands_out else ""
            yield host, Hit(limit.message, evidence, WARN, devices=(part.device,), until=host.read_at + QUIET)
