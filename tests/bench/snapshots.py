"""The gate on snapshots of A3 hosts, with all reports, against a tenth of them and against a bare json.load."""

from datetime import UTC, datetime

from plugins.plugin_utils._snapshot import format as snapshot

from . import fleets, table
from .running import least, measure

_SIZES = (410, 4096)
_REPEATS = 2
_BARE_LOAD = "import glob, json; kept = [json.load(open(path)) for path in glob.glob('snapshots/*.json')]"


def collected(folder, model, count):
    """One host in a hundred has a link down, so that the reports have something to say."""
    (folder / "snapshots").mkdir(parents=True)
    fleet, hosts = fleets.listed_only(folder, count, **fleets.variables("A3")), list(fleets.copies(model, count))
    for host in hosts[::100]:
        host.ports[3].update(link="DOWN", lldp=None, speed_mbps=None)
    # As one `collect` writes them, which takes more memory to read than the files of slices.
    for name, text in snapshot.parts(hosts, datetime.now(UTC)):
        (folder / f"snapshots/snapshot-{name}.json").write_text(text)
    return fleet


def _gate(controller, fleet, count):
    cost, _ = controller.play(fleet, "gate", "-e", "gate_snapshots=snapshots gate_max_failed=50%")
    found = [(finding["rule"], finding["hosts"]) for finding in fleet.report["findings"]]
    assert found == [("link-down", fleets.names(count)[::100])], fleet.report["findings"][-1]
    return cost


def run(folder, controllers, scaled):
    (model,) = fleets.live(folder / "model", "A3", 1)
    small, large = map(scaled, _SIZES)
    built = {count: collected(folder / str(count), model, count) for count in (small, large)}
    size = sum(path.stat().st_size for path in built[large].folder.glob("snapshots/*")) >> 20
    artifacts = [len(snapshot.pack(path.read_text())) for path in built[large].folder.glob("snapshots/*")]
    print(f"| | {large} hosts as Tower artifacts: {len(artifacts)} | | | {sum(artifacts) / 2**20:.1f} MiB |")
    for controller in controllers:
        costs = {}
        for count, fleet in built.items():
            costs[count] = least(_gate(controller, fleet, count) for _ in range(_REPEATS))
            table.figure(controller, f"`gate`, {count} hosts", costs[count])
        bare = least(measure(built[large].folder, controller.python, "-c", _BARE_LOAD)[0] for _ in range(_REPEATS))
        table.figure(controller, f"`json.load` of those {size} MiB", bare)
        table.ratio(controller, f"{large} to {small} hosts (at most 12)", costs[large] / costs[small], with_memory=True)
        table.ratio(controller, "`gate` to `json.load` (at most 3)", costs[large] / bare)
