"""Apply, the gate and the roll read one plan of each role."""

import json

import pytest

from plugins.plugin_utils._converge.apply import advice, note_change
from plugins.plugin_utils._converge.pending import PLANS, has_work, managed_paths, pending
from plugins.plugin_utils._transport import plan as transport
from tests.support import ENV_FILE, NPU_SPEC, RDMA_SPEC, ROOTINFO, apply_plan, build_report, evidence, findings, probe

RAILS = {"hccn_rails": [{"subnet": "10.1.0.0/24"}]}
NEW_FILE = "/etc/npufleet/new.env"
MOUNT = '  mounts:\n    - hostPath: "/etc"\n      containerPath: "/site"\n'


def converge(lab_host, check_mode=False, **variables):
    """From one probe, as the action does. Returns the diffs."""
    host = probe(lab_host, **variables)
    return [diff for plan in PLANS.values() for diff in apply_plan(lab_host, host, plan(host), check_mode)["diff"]]


def answers(host):
    """Of the gate, the roll and converge."""
    return findings(build_report([host])), pending(host), has_work(host, PLANS)


@pytest.fixture
def converged(lab):
    host = lab("A2", cards=[0], hcas=2, ucx={"version": "1.22.0"})
    converge(host, transport_devices="mlx5_1")
    return host


@pytest.mark.parametrize(("product", "planted"), [("A2", {"missing": "/etc/hccn.conf"}), ("A5", {"old_ranktable": 1})])
def test_check_mode_predicts_the_run_and_no_change_is_left(lab, product, planted):
    host, variables = lab(product, cards=[0], hcas=1, planted=planted), {**RAILS, "ranktable_quarantine": True}
    before, probed = host.fingerprint(), probe(host, **variables)
    planned = {entry["path"] for plan in PLANS.values() for entry in plan(probed).files}
    assert {NPU_SPEC, ENV_FILE} < planned <= set(managed_paths(probed))
    predicted = converge(host, check_mode=True, **variables)
    assert host.fingerprint() == before
    assert converge(host, **variables) == predicted
    probed = probe(host, **variables)
    assert [plan(probed).changes for plan in PLANS.values()] == [[]] * len(PLANS)


@pytest.mark.parametrize(
    ("path", "old", "new", "in_gate", "in_roll"),
    [
        *((path, "\n", "\n# a note\n", {}, []) for path in (NPU_SPEC, RDMA_SPEC, ENV_FILE)),
        ("/etc/npufleet/MultiQpSrcPort.cfg", "\n", "\n# a note\n", {}, []),
        ("/etc/npufleet/nic-priority-matrix.json", "\n", "", {}, []),
        ("/etc/ucx/ucx.conf", "[npufleet]\n", "[npufleet]\n# a note\n", {}, []),
        (NPU_SPEC, "  mounts:\n", MOUNT, {}, ["cdi"]),
        (NPU_SPEC, "=void", "=0", {"cdi-stale": "fail"}, ["cdi"]),
    ],
)
def test_converge_undoes_any_edit_and_the_gate_and_the_roll_weigh_it(converged, path, old, new, in_gate, in_roll):
    written = converged.read(path)
    converged.write(path, written.replace(old, new, 1))
    assert answers(probe(converged)) == (in_gate, in_roll, True)
    converge(converged)
    assert converged.read(path) == written


def test_a_new_file_is_one_line_of_the_plan(converged, monkeypatch):
    monkeypatch.setattr(
        transport, "_FILES", (*transport._FILES, transport._File(NEW_FILE, transport.texts.environment))
    )
    host = probe(converged)
    assert answers(host) == ({"transport-drift": "warn"}, ["transport"], True)
    assert NEW_FILE in managed_paths(host)
    del host.system["transport"]["digests"]
    assert answers(host) == ({}, [], True), "an old snapshot cannot tell"

    converge(converged)
    assert answers(probe(converged)) == ({}, [], False)
    converged.write(NEW_FILE, "TOKEN=hunter2\n")
    host = probe(converged)
    assert answers(host) == ({"transport-drift": "fail"}, ["transport"], True)
    assert "hunter2" not in json.dumps(host.record())
    converged.write(NEW_FILE, "#" * (2 << 20))
    assert evidence(build_report([probe(converged)]), "transport-drift") == f"{NEW_FILE} cannot be read"


def test_a_sites_own_files_in_our_folder_are_no_work(converged):
    converged.write("/etc/npufleet/site/notes", "")
    converged.write("/etc/npufleet/site.env", "A=1\n")
    assert answers(probe(converged)) == ({}, [], False)


def test_the_plan_of_the_ports_gives_the_modules_input_or_the_gates_findings(lab):
    host = lab("A2", cards=[0], addressed=True, planted={"stale_address": 0})
    port = {"physical_id": 0, "address": "10.1.0.11/24"}
    declared = probe(host, hccn_ports=[port])
    plan = PLANS["hccn"](declared)
    assert [(call.module, call.arguments["ports"]) for call in plan.calls] == [("hccn", [port])]
    assert (plan.problems, advice(declared, "hccn", plan)) == ([], [])
    idle = probe(host)
    plan = PLANS["hccn"](idle)
    assert (plan.calls, "10.20.0.250 in the file" in advice(idle, "hccn", plan)[0]) == ([], True)


def test_a_writers_result_gives_later_plans_the_new_facts(lab):
    host = probe(lab("A5", cards=[0], planted={"old_ranktable": True}), ranktable_quarantine=True)
    plan = PLANS["ranktable"](host)
    assert (plan.files, "A5 takes 2.0" in plan.notes[0]) == ([{"path": ROOTINFO, "state": "quarantined"}], True)
    note_change(host, {"moved": {ROOTINFO: f"{ROOTINFO}.quarantined"}})
    plan = PLANS["ranktable"](host)
    assert (plan.files, plan.notes) == ([], [])

    host = probe(lab("A2", name="n02", cards=[0]))
    note_change(host, {"addresses": [{"physical_id": 0, "address": "10.1.0.9"}]})
    assert host.record()["facts"]["npufleet_npu"]["devices"][0]["port"]["address"] == "10.1.0.9"
