"""Labels the Nodes, through the API or through files for Node Feature Discovery."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timezone

from ...module_utils._host.errors import Refusal
from .._fleet.folding import folded
from .._fleet.host import Host, plain
from .._fleet.play import Play
from .._fleet.probes import load_hosts, probe_of
from .._fleet.store import Slot
from .._kubernetes.api import Api, credentials
from .._labels.fleet import label_nodes
from .._labels.nfd import Share
from .._labels.plan import Verdicts, plan
from .._labels.settings import DeclaredLabels, LabelSettings
from .._report.document import GateRun
from .._topology.graph import Graph
from .._topology.inputs import graph_in
from . import changes
from .gate import VERDICTS
from .step import SKIPPED, Result, fleet_step, host_step
from .topology import BUILT

# By host.
FILES = Slot[Share]("label files")
# The hosts that may keep a pass, although they were not probed.
STALE = Slot[list[str]]("stale passes")
_EXTRA = "node_labels_extra"


@fleet_step
def publish(play: Play) -> Result:
    """Labels the batch with what this run's gate and topology have found, if it has had them."""
    gated, built = VERDICTS.find() or {"passes": {}, "coverage": []}, BUILT.find()
    passed, blocked = ([name for name, own in gated["passes"].items() if own is wanted] for wanted in (True, False))
    # A blocked host that has since left the play must lose its pass too.
    gone = set(play.hosts) - set(play.live_hosts)
    hosts = load_hosts(play, [*play.batch, *filter(gone.__contains__, blocked)])
    run = GateRun(inventory=play.inventory, extra_variables=play.extra_variables)
    return label(play, hosts, Verdicts(passed, blocked, gated["coverage"], run), built and graph_in(built["folder"]))


def label(play: Play, hosts: Sequence[Host], verdicts: Verdicts, graph: Graph | None) -> Result:
    """Writes the labels of the API, and leaves the others for `write_files`."""
    settings = _settings_by_host(play, hosts)
    found = plan(hosts, settings, graph, verdicts, datetime.now(timezone.utc))
    result: dict[str, object] = {"notes": found.notes}
    if found.shared:
        api = Api(credentials(found.shared, play.environment()), play.is_check)
        labelled = label_nodes(api, found.identities, found.wanted, found.shared, settings)
        result = {**labelled, "notes": [*labelled["summary"], *found.notes]}
        del result["summary"]
    FILES.clear()
    for name, share in found.shares.items():
        FILES.put(share, name)
    unreachable = [name for name in found.unending if probe_of(name).get("is_unreachable")]
    STALE.put([*unreachable, *found.unread])
    return changes.elsewhere("Kubernetes", {**result, "has_files": bool(found.shares)})


@fleet_step
def require_fresh(play: Play) -> Result:
    if stale := STALE.get():
        raise Refusal(
            f"{folded(stale, 8)} may still have the label pass, since it was not probed"
            " and its label cannot be changed. Make it reachable and correct its variables,"
            " or set node_labels_pass_hours so that a pass ends by itself."
        )
    return {}


def _settings_by_host(play: Play, hosts: Sequence[Host]) -> dict[str, LabelSettings]:
    """A host that was not probed is left out if its variables cannot be read, as they may need facts."""
    settings = {}
    for host in hosts:
        try:
            with play.as_host(host.name):
                settings[host.name] = _settings_of(play, host)
        except Refusal as error:
            if not host.failure:
                raise Refusal(f"{host.name}: {error}") from None
    return settings


def _settings_of(play: Play, host: Host) -> LabelSettings:
    from_target = host.settings.get("from_target", {})
    play.refuse_mistakes(("node_labels",))
    own, extra = play.read(DeclaredLabels, from_target), from_target.get(_EXTRA, {})
    if not host.failure and own["node_labels_target"] != "none" and _EXTRA not in from_target:
        try:
            extra = plain(play.templated(play.variables.get(_EXTRA, {})))
        except Refusal as error:
            raise Refusal(f"{_EXTRA}: {error}") from None
    return {**own, "node_labels_extra": extra}


@host_step
def write_files(play: Play) -> Result:
    share, probe = FILES.find(play.host_name), probe_of(play.host_name)
    if not share or probe.get("is_unreachable"):
        return SKIPPED
    try:
        return changes.on_host(play, play.call("_feature_files", dict(share)))
    except Refusal as error:
        # A host whose probe has failed loses its pass if it can be reached. Otherwise only an expiry ends it.
        if "failure" in probe and share["verdict"] and share["verdict"]["expires"]:
            return {"warnings": [f"{play.host_name} keeps its labels until they expire: {error}"]}
        raise
