"""Files that release 0.1.0 wrote still open, and today's files keep what a user's program reads in them.

The journal and the snapshot are opened in test_rollout_plan.py and test_snapshots.py.
"""

import json

import pytest

from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._rollout.lock import exchange
from plugins.plugin_utils._report.document import GateRun
from plugins.plugin_utils._rollout import locks
from plugins.plugin_utils._rollout.drains.scheduler import Node
from plugins.plugin_utils._rollout.report import write_report
from plugins.plugin_utils._rollout.saved_plans import changes_since
from plugins.plugin_utils._rollout.turn import TURNS
from plugins.plugin_utils._topology import slurm
from plugins.plugin_utils._topology.graph import Graph
from tests.lab import faults
from tests.lab.replay import NAME, replay
from tests.support import PROJECT, build_report, environment_of, findings, probe, write_cdi, write_transport
from tests.unit.test_rollout_plan import admitted, plan_of, subject

LOCK, STATE = "/var/lib/npufleet/rollout-lock.json", "/etc/npufleet/transport-state.json"
FAULTS = {"alarm": 1, "port": [0, {"switch": "leaf-9"}]}


def path_of(name):
    return PROJECT / f"tests/stored/{name}-schema-1.json"


def stored(name):
    return json.loads(path_of(name).read_text())


def fields(value, place=""):
    """Each place in a document, with its type. The items of a list share one place."""
    yield place, type(value).__name__
    if isinstance(value, dict):
        for key, child in value.items():
            yield from fields(child, f"{place}.{key}")
    elif isinstance(value, list):
        for child in value:
            yield from fields(child, f"{place}[]")


def lost(name, today):
    """What the stored file has, and today's lacks or gives another type."""
    return set(fields(stored(name))) - set(fields(json.loads(json.dumps(today))))


@pytest.fixture
def hosts(lab):
    """The fleet of the stored files."""
    return lab("A2", "n01", cards=[0], addressed=True, hcas=2), lab("A3", "n02", cards=[0], addressed=True, super_pod=4)


def subjects(hosts):
    return subject(hosts[0], domain="leaf-0", node=Node("n01", True)), subject(hosts[1], domain="a3-sp-4")


def test_the_gates_report_keeps_its_fields(hosts):
    write_cdi(hosts[0])
    before = probe(hosts[1])
    faults.plant(hosts[1], FAULTS)
    good, sick = map(probe, hosts)
    good.baseline, sick.baseline = probe(hosts[0]), before
    report = build_report([good, sick], GateRun(codes=["EI0006"], baseline_names={"n01", "n02"}))
    assert lost("gate", report) == set()
    assert [report[key] for key in ("schema", "verdict", "hosts")] == [1, "fail", stored("gate")["hosts"]]


@pytest.mark.compiler
def test_a_capture_is_replayed(tmp_path):
    host = probe(replay(stored("capture"), tmp_path / "replay")[NAME])
    chips = [(chip["health"], chip["super_pod"]["id"], chip["port"]["link"]) for chip in host.npu["devices"]]
    assert (host.npu["generation"], host.npu["source"], chips) == ("A3", "dcmi", [("OK", 4, "UP"), ("Alarm", 4, "UP")])
    assert findings(build_report([host]))["npu-health"] == "fail"


def test_a_topology_opens_whole():
    graph = Graph.from_text(path_of("topology").read_text())
    assert "SwitchName=spine Switches=leaf-1\n" in slurm.files(graph, "tree", [])["topology.conf"]
    written = json.loads(graph.text())
    assert lost("topology", written) == set()
    for name, place in stored("topology")["hosts"].items():
        assert place.items() <= written["hosts"][name].items()


def test_the_transport_state_keeps_its_epoch_and_its_devices(hosts):
    host = hosts[0]
    host.write(STATE, path_of("transport-state").read_text())
    write_transport(host)
    write_transport(host, advance=True)
    written = json.loads(host.read(STATE))
    assert (written["epoch"], environment_of(host)["MC_TE_FILTERS"]) == (2, "mlx5_1")
    assert lost("transport-state", written) == set()


def test_a_plan_tells_what_has_changed_since_its_approval(hosts):
    assert lost("rollout-plan", plan_of(*subjects(hosts))) == set()
    faults.plant(hosts[0], {"driver": "24.1.0"})
    now = plan_of(*subjects(hosts))["hosts"]
    changes = changes_since(path_of("rollout-plan"), stored("rollout-plan")["digest"], now)
    assert changes.startswith("n01: other versions")


def test_a_rolls_report_keeps_its_fields(hosts, tmp_path):
    wave = admitted(*reversed(subjects(hosts)), npufleet_report_dir=str(tmp_path))
    roll, turn = wave.roll, TURNS.get("n01")
    turn.journal = {**stored("rollout-journal"), "roll": roll.lock, "step": "done", "state": "done"}
    turn.save()
    wave.settle([probe(hosts[0])])
    write_report(roll, is_over=True)
    report = json.loads((tmp_path / "rollout-report.json").read_text())
    assert (lost("rollout-report", report), report["schema"], report["verdict"]) == (set(), 1, "complete")


def test_a_lock_holds_the_fleet_until_it_is_taken_over(lab):
    host, old, new = lab(), stored("rollout-lock"), locks.new_lock(["n01"], [])
    host.write(LOCK, path_of("rollout-lock").read_text())
    files = HostFiles(str(host.root))
    held = {"n01": exchange(files, new, [new["id"]], check_mode=False)["lock"]}
    (rival,) = locks.rivals(held, [], [])
    assert {**rival, "schema": 1} == old
    assert locks.refusal(rival).endswith(f"rollout_take_over={old['id']}")
    assert locks.rivals(held, [], [old["id"]]) == []
    assert exchange(files, new, [old["id"]], check_mode=False)["lock"] == new
