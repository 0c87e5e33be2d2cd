"""Rules about links of NPUs that are up, but may not stay so."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ...module_utils._hccn.link_health import FAILED_QUERY
from .._fabric.link_signs import Drop, Link, drops, has_started_within, links_of, optic_evidence, span
from .._fleet.host import Host
from .._fleet.text import counted, listed
from .._history.parts import Rise
from .engine import FAIL, NETWORK, QUIET, WARN, Hit, LeftOut, Outcome, RuleSet, ports

RULES = RuleSet(about=links_of, codes=("EI0002", "EI0013"), finds=NETWORK)

# MindCluster isolates a chip after so many outages of so many seconds in so many hours.
_OUTAGES, _OUTAGE_SECONDS, _HOURS = 5, 20, 24
# Huawei's warning for switch ports in service. Fewer bits than these give no rate.
_PRE_FEC_RATE, _FEWEST_BITS = 5e-5, 10**9
# How much each may rise between two readings. The first are about this cable, the others about the whole path.
_CABLE_ERRORS = {
    "mac_rx_fcs_err_pkt_num": 0,
    "mac_rx_bad_pkt_num": 0,
    "cw_uncorrect_cnt": 10,
    "crc_error_sum": 100,
    "retry_req_sum": 100,
}
_PATH_ERRORS = {"roce_rx_err_pkt_num": 10, "roce_tx_err_pkt_num": 10}
_RESENT_SHARE, _FEWEST_RESENT = 1e-3, 1000


def _of_both_fabrics(name: str) -> tuple[str, str]:
    return f"npu.devices.port.{name}", f"npu.devices.ub.ports.{name}"


def _rises(host: Host) -> dict[str, Rise]:
    return {rise.part.name: rise for rise in (*host.rises("port"), *host.rises("ub"))}


def _isolates(found: list[Drop]) -> bool:
    return sum(drop.seconds >= _OUTAGE_SECONDS and drop.seconds_ago <= _HOURS * 3600 for drop in found) >= _OUTAGES


def _comes_first(cause: str) -> LeftOut:
    """Leaves out a warning whose cause another rule has found on the same link."""
    return LeftOut(f"the finding of {cause} comes first", in_part=True)


def cause_of_errors(host: Host, link: Link, links: list[Link]) -> str | None:
    causes = {
        "link-optics": optic_evidence(link, links),
        "link-flaps": drops(host, link, _HOURS),
        "link-lanes": link.lanes and link.lanes["state"] != "normal",
    }
    return next((cause for cause, holds in causes.items() if holds), None)


@RULES.for_host(
    "link-unread",
    "Run the query by hand. If the optic does not answer, reseat it.",
    reads=_of_both_fabrics("link_history"),
    codes=(),
)
def _unread(host: Host) -> Outcome:
    """Warns where a query about a link's health fails, hangs or prints something unknown, as when the chip cannot reach
    its optic."""
    failed = {gap["what"]: gap["why"] for gap in host.npu["skipped"] if gap["area"] == FAILED_QUERY}
    if not failed:
        return
    for link in links_of(host):
        for name in ("link_history", "lanes", "counters", "fec", "optics"):
            why = failed.get(f"{link.name} {name}")
            if why:
                yield Hit(
                    "The health of a link cannot be read", f"{link.name}: {why}", WARN, devices=(link.physical_id,)
                )


@RULES.for_host(
    "link-optics",
    "Reseat the module and clean the fibre. If that does not help, swap the two ends to find the bad part.",
    reads=_of_both_fabrics("optics"),
)
def _optics(host: Host) -> Outcome:
    """Warns of an optical module that is outside its own limits for light, temperature or voltage, that flags a loss of
    signal or lock, is in low-power mode or is not detected, or whose signal-to-noise ratio is below 18 dB."""
    links = links_of(host)
    for link in links:
        evidence = link.is_up and optic_evidence(link, links)
        if evidence:
            found = drops(host, link, _HOURS)
            effect = f"; the link had {counted(len(found), 'outage')} in {_HOURS} h" if found else ""
            # That finding blocks the host, and has this evidence too.
            cause = ("link-flaps",) if _isolates(found) else ()
            evidence = f"{link.name} {evidence}{effect}"
            yield Hit("An optical module is failing", evidence, WARN, devices=(link.physical_id,), symptom_of=cause)


@RULES.for_host(
    "link-flaps",
    "Check the optic and the fibre, and then the switch's log for that port.",
    reads=_of_both_fabrics("link_history"),
    warns_of_lesser=True,
)
def _flaps(host: Host) -> Outcome:
    """A link had five outages of 20 seconds or more within 24 hours, for which MindCluster isolates the chip. Warns of
    any other outage in that time or since the last reading, except the one at start-up."""
    links, rises = links_of(host), _rises(host)
    for link in links:
        hours = max(_HOURS, rises[link.part].hours if link.part in rises else 0)
        found = link.is_up and drops(host, link, hours)
        if not found:
            continue
        lengths, optic = listed(span(drop.seconds) for drop in found), optic_evidence(link, links)
        evidence = (
            f"{link.name}: {counted(len(found), 'outage')} in {hours:.0f} h ({lengths}),"
            f" the last {span(found[-1].seconds_ago)} ago{f'; {optic}' if optic else ''}"
        )
        if _isolates(found):
            yield Hit("An NPU's link keeps flapping", evidence, FAIL, devices=(link.physical_id,))
        elif optic:
            yield _comes_first("link-optics")
        else:
            yield Hit("An NPU's link has flapped", evidence, WARN, devices=(link.physical_id,))


@RULES.for_host(
    "link-lanes",
    "Try `hccn_tool -s -upgrade_lane` while the chip is idle. If the lanes stay lost, change the cable or optic.",
    about=lambda host: any(chip["ub"] for chip in host.chips.values()),
    reads=("npu.devices.ub.ports.lanes",),
)
def _lanes(host: Host) -> Outcome:
    """Warns of a UB link that has given up some of its lanes."""
    for link in links_of(host):
        lanes = link.lanes
        if lanes and lanes["state"] != "normal":
            width = f", with {lanes['used']} of {lanes['most']} lanes" if lanes["used"] and lanes["most"] else ""
            evidence = f"{link.name} is {lanes['state']}{width}"
            yield Hit("A UB link has lost lanes", evidence, WARN, devices=(link.physical_id,))


@RULES.for_host(
    "link-fec",
    "Run `hccn_tool -i N -fec -s encoding rs`, and set the same on the switch port.",
    about=lambda host: host.generation and host.generation.switchable_fec,
    reads=("npu.devices.port.fec",),
)
def _fec(host: Host) -> Outcome:
    """Warns of a link that runs without forward error correction."""
    for key, port in host.ports.items():
        if port["fec"] == "no" and port["link"] == "UP":
            yield Hit("An NPU's link has no error correction", f"port {key}: FEC is off", WARN, devices=(key,))


@RULES.for_host(
    "link-bit-errors",
    "Clean the fibre, and check the optics at both ends.",
    about=ports,
    reads=("npu.devices.port.counters",),
)
def _pre_fec(host: Host) -> Outcome:
    """Warns where FEC has had to correct more than 5e-5 of a link's bits since the last reading, or without one since
    the chip started."""
    links, rises = links_of(host), _rises(host)
    for link in links:
        if not (link.is_up and link.physical_id in host.ports):
            continue
        counts: Mapping[str, int] = link.facts["counters"] or {}
        if not {"trans_total_bit", "cw_total_correct_bit"} <= counts.keys():
            yield LeftOut("the chip does not count its corrected bits")
            continue
        rise, since = rises.get(link.part), "since the chip started"
        if rise and _FEWEST_BITS <= rise.more.get("trans_total_bit", 0) < counts["trans_total_bit"]:
            counts, since = rise.more, f"in the last {span(rise.hours * 3600)}"
        bits, corrected = counts["trans_total_bit"], counts.get("cw_total_correct_bit", 0)
        if bits >= _FEWEST_BITS and corrected >= _PRE_FEC_RATE * bits:
            cause = cause_of_errors(host, link, links)
            evidence = f"{link.name}: a pre-FEC error rate of {corrected / bits:.1e} {since}"
            hit = Hit("A link is near the limit of its error correction", evidence, WARN, devices=(link.physical_id,))
            yield _comes_first(cause) if cause else replace(hit, until=host.read_at + QUIET)


def _risen(more: Mapping[str, int], allowed: Mapping[str, int]) -> list[str]:
    return [f"{name}: {more[name]} more" for name, most in allowed.items() if more.get(name, 0) > most]


@RULES.for_host(
    "link-errors",
    "Clean the fibre, and check the cable and the optics at both ends.",
    reads=_of_both_fabrics("counters"),
    needs_earlier=True,
)
def _errors(host: Host) -> Outcome:
    """With `gate_history` or `gate_baseline`: warns of a link that has received damaged frames or words that FEC could
    not correct, and of a port that has RoCE errors or resends more than one packet in 1,000."""
    links, rises = links_of(host), _rises(host)
    for link in links:
        if link.part not in rises:
            continue
        more, hours = dict(rises[link.part].more), rises[link.part].hours
        if has_started_within(host, link, hours):
            # A link that comes up cannot correct its first words.
            more.pop("cw_uncorrect_cnt", None)
        of_cable, of_path = _risen(more, _CABLE_ERRORS), _risen(more, _PATH_ERRORS)
        resent, sent = more.get("roce_new_pkt_rty_num", 0), more.get("roce_tx_all_pkt_num", 0)
        if resent > max(_FEWEST_RESENT, _RESENT_SHARE * sent):
            of_path.append(f"{resent} of {sent} packets resent")
        if not (of_cable or of_path):
            continue
        evidence, own = f"{link.name} in {span(hours * 3600)}: {listed([*of_cable, *of_path])}", (link.physical_id,)
        cause = cause_of_errors(host, link, links)
        if cause:
            yield _comes_first(cause)
        elif of_cable:
            yield Hit("An NPU's link damages data", evidence, WARN, devices=own)
        else:
            fix = "Check the error counters and PFC of the switches on its paths. A killed job can also cause a few."
            yield Hit("An NPU's port loses packets on the way", evidence, WARN, fix, devices=own)
