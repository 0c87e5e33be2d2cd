"""The content of rollout-plan.json."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime, timezone
from typing import TypedDict

from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import PlannedHost
from .._driver import state as driver
from .._driver.obstacles import removing
from .._fleet.text import amount, counted, listed
from .settings import RollSettings
from .survey import AT_TARGET, DUE, RollSubject, digest_of, package_problems, survey
from .targets import GENERATIONS, generation_named
from .waves import Candidate, NoRoomError, Wave, plan_waves

SCHEMA = 1
# What an approval covers, beside the hosts. Consents and deadlines may be given later.
_LIMITS = ("rollout_max_unavailable", "rollout_max_failed", "rollout_drain", "rollout_rollback")


class RollPlan(TypedDict):
    schema: int
    digest: str
    created: str
    max_unavailable: int
    max_failed: int
    down: list[str]
    # By generation, its packages.
    targets: dict[str, list[str]]
    waves: list[Wave]
    hosts: dict[str, PlannedHost]
    # By due host, its jobs when the plan was made. The digest covers neither these nor the waves.
    busy: dict[str, str]
    notes: list[str]


def order_of(settings: RollSettings) -> list[str]:
    named = (generation_named(word, "rollout_order") for word in settings["rollout_order"])
    return list(dict.fromkeys((*named, *GENERATIONS)))


def _as_approved(subject: RollSubject, record: PlannedHost, approved: str | None) -> PlannedHost:
    """Returns the record for the digest. A host that the approved roll has changed counts as it was before."""
    journal = subject.journal
    is_on_course = record["status"] == AT_TARGET or (record["status"] == DUE and subject.is_unfinished)
    if journal and journal["plan"] == approved and is_on_course:
        return {**journal["record"], "target": record["target"]}
    return record


def _grouped(causes: Iterator[tuple[str, str]]) -> list[str]:
    hosts = defaultdict(list)
    for name, cause in causes:
        hosts[cause].append(name)
    return [f"{listed(names, 4)}: {cause}" for cause, names in hosts.items()]


def _notes(subjects: Sequence[RollSubject]) -> Iterator[tuple[str, str]]:
    for one in subjects:
        packaged = {package.kind for package in one.target.packages} if one.target else set()
        versions = one.target.versions if one.target else {}
        for kind, version in versions.items():
            if kind not in packaged and not driver.is_running(one.host, kind, version):
                yield one.host.name, f"the {kind} stays {driver.running(one.host, kind)}, as {version} has no package"
        if one.node and one.node.is_held and not one.node.is_ours:
            yield one.host.name, "cordoned or drained by someone else, and stays so"


def removal_notes(
    subjects: Sequence[RollSubject], plan: RollPlan, allowed: Collection[str]
) -> tuple[list[str], list[str]]:
    """Returns notes on what the installers will remove: for the hosts without consent, and for those in `allowed`."""
    due = {name for wave in plan["waves"] for name in wave["hosts"] if "driver" in plan["hosts"][name]["work"]}
    found = [(one.host.name, one.removals) for one in subjects if one.host.name in due and one.removals]
    return (
        _grouped((name, removing(own, is_allowed=False)) for name, own in found if name not in allowed),
        _grouped((name, removing(own, is_allowed=True)) for name, own in found if name in allowed),
    )


def build_plan(
    subjects: Sequence[RollSubject], settings: RollSettings, approved: str | None = None
) -> tuple[RollPlan, dict[str, PlannedHost]]:
    """Returns the plan, and the records that its digest covers."""
    records, order = survey(subjects), order_of(settings)
    due = [one for one in subjects if records[one.host.name]["status"] == DUE]
    if problems := _grouped((one.host.name, cause) for one in due for cause in package_problems(one, settings)):
        raise Refusal("No host was touched:\n" + listed(problems, 10, "\n"))

    counting = [one for one in subjects if one.counts]
    budget = amount("rollout_max_unavailable", settings["rollout_max_unavailable"], len(counting), at_least=1)
    candidates = [
        Candidate(
            one.host.name,
            one.host.npu["generation"],
            one.domain,
            records[one.host.name]["down"],
            one.is_unfinished and (one.is_out_for_us or not records[one.host.name]["work"]),
            bool(one.journal and one.journal["canary"]),
            bool(one.journal and one.journal["record"].get("target") != records[one.host.name]["target"]),
            one.occupation.seconds if one.occupation else None,
        )
        for one in due
    ]
    down = [one.host.name for one in counting if records[one.host.name]["down"]]
    try:
        waves = plan_waves(candidates, order, budget, sum(records[name]["status"] != DUE for name in down))
    except NoRoomError:
        causes = _grouped((name, records[name]["reason"] or "out of service") for name in down)
        raise Refusal(
            f"rollout_max_unavailable allows {counted(budget, 'host')}, with {len(down)} down already:\n"
            + listed(causes, 10, "\n")
        ) from None

    covered = {one.host.name: _as_approved(one, records[one.host.name], approved) for one in subjects}
    # The text of a reason may hold a process id or a time.
    essence = {name: {**record, "reason": None} for name, record in covered.items()}
    plan: RollPlan = {
        "schema": SCHEMA,
        "digest": digest_of([essence, order, [str(settings.get(name)) for name in _LIMITS]]),
        "created": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "max_unavailable": budget,
        "max_failed": amount("rollout_max_failed", settings["rollout_max_failed"], len(counting)),
        "down": down,
        "targets": _targets(due),
        "waves": waves,
        "hosts": records,
        "busy": {one.host.name: str(one.occupation) for one in due if one.occupation},
        "notes": _grouped(_notes(subjects)),
    }
    return plan, covered


def _targets(due: Sequence[RollSubject]) -> dict[str, list[str]]:
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for one in due:
        packages = one.target.packages if one.target else ()
        found[one.host.npu["generation"]].update({f"{each.kind} {each.version}": None for each in packages})
    return {generation: list(versions) for generation, versions in found.items()}


def differences(earlier: Mapping[str, Mapping[str, object]], now: Mapping[str, Mapping[str, object]]) -> list[str]:
    def causes() -> Iterator[tuple[str, str]]:
        for name in {**earlier, **now}:
            if name not in earlier or name not in now:
                yield name, "new" if name in now else "gone"
            elif keys := [key for key in now[name] if key != "reason" and earlier[name].get(key) != now[name][key]]:
                yield name, f"other {', '.join(keys)}"

    return _grouped(causes()) or ["the order, the limits or the way to drain"]
