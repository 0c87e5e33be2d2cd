"""What the operator reads of a burn-in: its schedule before, and a few lines after."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from ...module_utils._burn_in.job import ALL_REDUCE, Job
from .._fabric.link_signs import span
from .._fleet.burn_in_record import BurnInRecord
from .._fleet.text import counted, listed, printable
from .campaign import Campaign
from .record import NO_PARTNER, not_run
from .schedule import MAX_ROUNDS, next_pairs

# For a round's resets and starts. The others are from field reports, as far as these give a time.
_ROUND_SECONDS = 10
_CHIP_SECONDS = {"compute": 10, "memory": 90, "to_chip": 30, "to_host": 30, ALL_REDUCE: 60}


def round_label(number: int, jobs: Mapping[str, Job]) -> str:
    pairs = sum(len(job["pairs"]) for job in jobs.values()) // 2
    return f"round {number}, {counted(pairs, 'pair') if pairs else 'the chips'} on {counted(len(jobs), 'host')}"


def _left_out(campaign: Campaign) -> Iterator[str]:
    hosts = defaultdict(list)
    for name, record in campaign.records.items():
        if record["is_subject"] and name not in campaign.excused:
            for entry in record["left_out"]:
                hosts[f"Left out of {entry['test']}", entry["reason"]].append(name)
        for error in record["errors"]:
            hosts["Error on", error].append(name)
    yield from (printable(f"Left out: {name}, since {reason}") for name, reason in campaign.excused.items())
    yield from (printable(f"{what}: {listed(names, 8)}: {why}") for (what, why), names in hosts.items())


def schedule(campaign: Campaign) -> list[str]:
    """Describes the first round and the expected time. Later rounds depend on what the first one finds."""
    lines, fewest = [], 0
    for scan in campaign.scans:
        pairs, shared = next_pairs(scan.ports, [], campaign.limits), defaultdict(list)
        for first, second in pairs:
            one, other = scan.targets[first], scan.targets[second]
            shared[one.port.host, other.port.host].append(one.device)
        lines += [f"First round of {counted(len(scan.targets), 'port')}: {counted(len(pairs), 'pair')}"]
        lines += [printable(f"  {one} with {other}: {listed(own, 64)}") for (one, other), own in shared.items()]
        is_crossed = len({(it.rail, it.leaf) for it in scan.ports}) > len({it.rail for it in scan.ports})
        if pairs:
            fewest += 2 if is_crossed or 2 * len(pairs) < len(scan.targets) else 1
        else:
            for target in scan.targets:
                campaign.leave_out(target.port.host, target.endpoint["test"], NO_PARTNER)
    chips = [sum(_CHIP_SECONDS[it.test["test"]] for it in own) for own in campaign.chips.values()]
    if chips:
        lines.append(f"Last round: the chips of {listed(campaign.chips, 8)}, one test at a time on each host")
    each = 2 * campaign.settings["burn_in_seconds"] + _ROUND_SECONDS
    most = MAX_ROUNDS * len(campaign.scans) if fewest else 0
    sound, sick = (math.ceil((count * each + max(chips, default=0)) / 60) for count in (fewest, most))
    time = (
        f"Expected time, without Ansible's own: {counted(sound, 'minute')} with {counted(fewest, 'round')} of pairs"
        f" if all is well, and {counted(sick, 'minute')} with {most} if ports are slow"
    )
    if soaks := {name: own["soak"]["duration"] for name, own in campaign.records.items() if "soak" in own}:
        time += f". The soak repeats this on {listed(soaks, 8)}, for {span(max(soaks.values()))} of load"
    return [*lines, *_left_out(campaign), time if sound else "There is nothing to test"]


def tests_not_run(campaign: Campaign, record: BurnInRecord) -> list[str]:
    hosts, subjects = defaultdict(list), {name: own for name, own in record["hosts"].items() if own["is_subject"]}
    for name, own in subjects.items():
        for entry in not_run(own, campaign.fitting[name]):
            hosts[entry["test"], entry["reason"]].append(name)
    lines = [
        f"The test {test} did not run in full on {listed(names, 8)}: {why}" for (test, why), names in hosts.items()
    ]
    fitting = {test for name in subjects for test in campaign.fitting[name]}
    if unfit := [test for test in campaign.settings["burn_in_tests"] if test not in fitting]:
        lines.append(f"Not run, since no host has a part for it: {listed(unfit)}")
    return list(map(printable, lines))


def _soaks(record: BurnInRecord) -> Iterator[str]:
    soaks = {name: own["soak"] for name, own in record["hosts"].items() if "soak" in own}
    heat = max(((it, key, name) for name, own in soaks.items() for key, it in own["celsius"].items()), default=None)
    if soaks:
        least = span(min(own["loaded"] for own in soaks.values()))
        hottest = ", and up to {} C, on NPU {} of {}".format(*heat) if heat else ""
        yield f"Soak of {counted(len(soaks), 'host')}: {least} of load or more{hottest}"


def outcome(campaign: Campaign, record: BurnInRecord, path: str) -> list[str]:
    def counts(verdicts: list[str], noun: str) -> str:
        parts = listed(f"{number} {verdict}" for verdict, number in Counter(verdicts).most_common())
        return counted(len(verdicts), noun) + (f" ({parts})" if verdicts else "")

    ports = counts([port["verdict"] for host in record["hosts"].values() for port in host["ports"]], "port")
    chips = counts([chip["verdict"] for host in record["hosts"].values() for chip in host["chips"]], "chip test")
    return [
        f"Burn-in in {counted(record['rounds'], 'round')}: {ports}, {chips}",
        *_soaks(record),
        *_left_out(campaign),
        f"Figures: {path}",
    ]
