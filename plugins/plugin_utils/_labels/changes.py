"""What must change on each Node, worked out from its labels and their owners."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._host.writing import file_diff
from ...module_utils._labels.standing import FAIL, PASS, remark, settled, stored
from .._kubernetes.api import MANAGER
from .._kubernetes.kinds import NodeObject, Taint
from .._kubernetes.nodes import annotations_of, labels_of, name_of
from .keys import PREFIX
from .values import Wanted

TAINT: Taint = {"key": f"{PREFIX}gate-failed", "effect": "NoSchedule"}
# Annotations: why and since when the Node is blocked, and its host where the names differ.
REASONS, SINCE, HOST = f"{PREFIX}blocked-by", f"{PREFIX}blocked-at", f"{PREFIX}host"


@dataclass
class NodeChange:
    node: NodeObject
    # All the labels that we apply, or None if they need no write.
    applied: dict[str, str] | None
    after: dict[str, str]
    conflicts: list[str] = field(default_factory=list)
    # Whether it gets or loses the taint.
    taint: bool | None = None
    force: bool = False
    # Those that change. None removes one.
    annotations: dict[str, str | None] = field(default_factory=dict)
    # Whether it is blocked, by this run or an earlier one. None where this run does not say.
    is_blocked: bool | None = None
    note: str | None = None

    @property
    def is_due(self) -> bool:
        return self.applied is not None or self.taint is not None or bool(self.annotations)

    def diff(self) -> dict[str, str]:
        before = labels_of(self.node)
        keys = sorted(key for key in {*before, *self.after} if before.get(key) != self.after.get(key))

        def side(labels: Mapping[str, str], annotations: Mapping[str, str | None], has_taint: bool) -> str:
            lines = "".join(f"{key}={labels[key]}\n" for key in keys if key in labels)
            lines += "".join(
                f"annotation {key}={annotations[key]}\n" for key in self.annotations if annotations.get(key)
            )
            return f"{lines}taint {TAINT['key']}:{TAINT['effect']}\n" if has_taint else lines

        return file_diff(
            f"Node {name_of(self.node)}",
            side(before, annotations_of(self.node), self.taint is False),
            side(self.after, self.annotations, self.taint is True),
        )


def _owners(node: NodeObject) -> dict[str, set[str]]:
    """Returns the field managers of each label. Our own applied labels have the owner ''."""
    owners = defaultdict(set)
    for entry in node["metadata"].get("managedFields", ()):
        is_ours = (entry["manager"], entry["operation"]) == (MANAGER, "Apply")
        for key in entry.get("fieldsV1", {}).get("f:metadata", {}).get("f:labels", {}):
            if key.startswith("f:"):
                owners[key[2:]].add("" if is_ours else entry["manager"])
    return owners


def node_change(node: NodeObject, host: str, wanted: Wanted, force: bool) -> NodeChange:
    annotations, key = annotations_of(node), wanted.verdict_key
    before = stored(annotations.get(REASONS), annotations.get(SINCE), labels_of(node).get(key or ""), _is_tainted(node))
    after = None if wanted.passes is None else settled(before, wanted.passes, wanted.coverage)
    verdict = {key: PASS if after.passes else FAIL} if key and after else {}
    change = _label_change(node, {**wanted.labels, **verdict}, wanted.kept_keys, force)
    values = {HOST: None if name_of(node) == host.lower() else host}
    if after:
        values[REASONS], change.is_blocked = ",".join(after.reasons) or None, not after.passes
        values[SINCE] = after.since or None
    change.annotations = {name: value for name, value in values.items() if annotations.get(name) != value}
    change.note = remark(before, bool(wanted.passes), after)
    return change


def _label_change(node: NodeObject, wanted: dict[str, str], kept: frozenset[str] | None, force: bool) -> NodeChange:
    before, owners = labels_of(node), _owners(node)
    ours = {key for key in before if "" in owners[key]}
    labels = {**{key: before[key] for key in (ours if kept is None else ours & kept)}, **wanted}
    contested = [
        key for key in labels if before.get(key, labels[key]) != labels[key] and owners[key] != {""} and not force
    ]
    conflicts = [
        f"{name_of(node)}: {', '.join(sorted(owners[key] - {''})) or 'another owner'}"
        f" has set {key}={before[key]}, not {labels[key]}"
        for key in contested
    ]
    applied = {key: value for key, value in labels.items() if key not in contested}
    after = {**{key: value for key, value in before.items() if owners[key] != {""}}, **applied}
    return NodeChange(node, applied if after != before or ours - set(applied) else None, after, conflicts, force=force)


def other_taints(node: NodeObject) -> list[Taint]:
    return [taint for taint in node["spec"].get("taints", ()) if taint["key"] != TAINT["key"]]


def _is_tainted(node: NodeObject) -> bool:
    return len(other_taints(node)) != len(node["spec"].get("taints", ()))


def plan_taints(changes: Sequence[tuple[NodeChange, bool | None]], nodes: Sequence[NodeObject], cap: int) -> str | None:
    """Sets `taint` on each change, given whether its Node should be tainted. Returns why none is added, if so."""
    for change, wanted in changes:
        change.taint = wanted if wanted is not None and wanted != _is_tainted(change.node) else None
    new = [change for change, __ in changes if change.taint]
    total = sum(map(_is_tainted, nodes)) + len(new) - sum(change.taint is False for change, __ in changes)
    if not new or total <= cap:
        return None
    for change in new:
        change.taint = None
    return f"{total} Nodes would be tainted, and node_labels_max_tainted allows {cap}, so no taint was added"
