"""With no variable set, a working host passes however it hands out NPUs, and one that uses CDI keeps every check."""

import json

import pytest

from plugins.plugin_utils._cdi.usage import Way, ways_of
from plugins.plugin_utils._converge.pending import has_work, pending
from tests.lab import container_stack as stack
from tests.lab import faults, system
from tests.lab.replay import NAME, replay
from tests.sequence import LabSequence
from tests.support import NPU_SPEC, PROJECT, build_report, findings, gate, probe, write_cdi, write_transport
from tests.unit.test_capture_bundle import bundle_of

pytestmark = pytest.mark.slow

MARK, CONF = "/etc/npufleet/cdi-state.json", "/etc/hccn.conf"
CARD = {"product": "A2", "cards": [0], "addressed": True}
OLD, NEW = {"dockerd": "24.0.9"}, {"dockerd": "28.3.0"}
LOST, BY_HAND = {"cdi-missing": "fail"}, {"cdi-missing": "warn"}


def vendor(host):
    stack.install_vendor_runtime(host, "docker")


def plugin(host):
    stack.install_vendor_runtime(host, "containerd")
    stack.join_cluster(host)


def slurm(host):
    for path, text in system.slurmd().items():
        host.write(path, text)


def other_spec(host, path="/var/run/cdi/vendor.json", kind="ascend.com/npu", node="/dev/davinci0"):
    device = {"name": "0", "containerEdits": {"deviceNodes": [{"path": node}]}}
    host.write(path, json.dumps({"cdiVersion": "0.6.0", "kind": kind, "devices": [device]}))


def remove(host, *paths):
    for path in paths:
        faults.plant(host, {"missing": path})


@pytest.mark.parametrize(
    ("runtimes", "use", "ways", "found"),
    [
        (OLD, vendor, [Way.VENDOR_RUNTIME], {}),
        (NEW, vendor, [Way.VENDOR_RUNTIME], {}),
        ({"containerd": "1.6.33"}, plugin, [Way.DEVICE_PLUGIN, Way.VENDOR_RUNTIME], {}),
        ({"containerd": "2.0.4"}, stack.join_cluster, [Way.DEVICE_PLUGIN], {}),
        (OLD, slurm, [Way.SLURM], {}),
        (NEW, slurm, [Way.SLURM], {}),
        (NEW, other_spec, [Way.OTHER_CDI], {}),
        (NEW, write_cdi, [Way.OUR_CDI], {}),
        ({}, None, [], {}),
        ({**OLD, "containerd": "1.6.33"}, None, [], {"cdi-runtime": "warn"}),
        ({**NEW, "containerd": "1.7.27"}, None, [], BY_HAND),
        ({"podman": "5.2.0"}, None, [], BY_HAND),
    ],
)
def test_a_working_host_passes_with_one_warning_at_most(lab, runtimes, use, ways, found):
    host = lab(**CARD, hcas=2, runtimes=runtimes)
    if use:
        use(host)
    probed = probe(host, probe_health=True)
    report = build_report([probed])
    assert (ways_of(probed), findings(report), len(report["findings"])) == (ways, found, len(found))


@pytest.mark.parametrize(
    ("variables", "found"),
    [
        ({"cdi_state": "present"}, LOST),
        ({"cdi_driver_mount": "minimal"}, LOST),
        ({"cdi_configure_runtimes": True}, LOST),
        ({"npufleet_expect": {"containers": True}}, {}),
    ],
)
def test_a_declared_role_needs_its_spec_beside_the_vendors_runtime(lab, variables, found):
    host = lab(**CARD, runtimes=NEW)
    vendor(host)
    assert findings(gate(host, **variables)) == found


@pytest.mark.parametrize("path", [NPU_SPEC, "/etc/cdi/site.json"])
@pytest.mark.parametrize(
    ("runtimes", "use", "level"), [(NEW, None, "fail"), (NEW, vendor, "warn"), (OLD, vendor, None)]
)
def test_anothers_broken_spec_blocks_only_where_jobs_depend_on_it(lab, path, runtimes, use, level):
    host = lab(**CARD, runtimes=runtimes)
    other_spec(host, path, "huawei.com/npu", "/dev/davinci7")
    if use:
        use(host)
    report = gate(host)
    assert (findings(report).get("cdi-stale"), report["verdict"] == "fail") == (level, level == "fail")
    assert gate(host, cdi_state="present")["verdict"] == "fail"


def test_a_lost_spec_fails_until_the_role_removes_its_mark(lab, tmp_path):
    host = lab(**CARD, runtimes=NEW)
    vendor(host)
    write_cdi(host)
    remove(host, NPU_SPEC)
    assert findings(gate(host)) == findings(gate(replay(bundle_of(host), tmp_path / "replay")[NAME])) == LOST
    unread = probe(host)
    unread.system["transport"]["digests"] = {}
    unread.system["errors"].append({"area": "transport", "what": "/etc/npufleet", "why": "Permission denied"})
    unread.settings["gate_severity"] = {"probe-error": "warn"}
    assert findings(build_report([unread]))["cdi-missing"] == "unknown"
    host.write(MARK, "damaged")
    assert findings(gate(host)) == LOST
    write_cdi(host, cdi_state="absent")
    assert (findings(gate(host)), (host.root / MARK[1:]).exists()) == ({}, False)


@pytest.mark.parametrize(("sample", "found"), [("cdi-state", LOST), ("cdi-state-absent", BY_HAND)])
def test_the_stored_marks_keep_their_meaning(lab, sample, found):
    host, text = lab(**CARD, runtimes=NEW), (PROJECT / f"tests/stored/{sample}-schema-1.json").read_text()
    write_transport(host)
    host.write(MARK, text)
    assert findings(gate(host)) == found


@pytest.mark.parametrize("trace", ["transport", "/etc/docker/daemon.json.npufleet-1", f"{NPU_SPEC}.quarantined"])
def test_a_host_of_an_earlier_release_is_not_drained_for_the_mark_and_misses_its_spec(lab, trace):
    host = lab(**CARD, runtimes=NEW)
    vendor(host)
    write_cdi(host)
    if trace == "transport":
        write_transport(host)
    else:
        host.write(trace, "{}")
    remove(host, MARK)
    probed = probe(host)
    assert (findings(build_report([probed])), pending(probed, ["cdi"]), has_work(probed, ["cdi"])) == ({}, [], True)
    remove(host, NPU_SPEC)
    assert findings(gate(host)) == LOST
    write_cdi(host, cdi_state="absent")
    assert findings(gate(host)) == {}


def test_the_role_transport_alone_asks_for_no_spec(lab):
    host = lab(**CARD, runtimes=NEW)
    vendor(host)
    write_transport(host)
    assert findings(gate(host)) == {}


@pytest.mark.parametrize("state", ["present", "absent"])
def test_one_converge_leaves_the_mark_as_the_next_wants_it(fleet_of, state):
    fleet = fleet_of({"n01": {**CARD, "runtimes": NEW}})
    assert LabSequence(fleet).play("converge", cdi_state=state) == {}
    assert json.loads(fleet["n01"].read(MARK))["cdi_state"] == state
    assert not has_work(probe(fleet["n01"], cdi_state=state), ["cdi", "transport"])


def open_incidents(fleet):
    return {it["rule"] for it in fleet.report["incidents"] if it["state"] not in ("proof", "inventory")}


@pytest.mark.parametrize("has_mark", [True, False])
def test_deleting_a_stale_spec_closes_no_incident(fleet_of, has_mark):
    fleet = fleet_of({"n01": {**CARD, "runtimes": NEW}}, all={"probe_health": False})
    host, run = fleet["n01"], LabSequence(fleet)
    vendor(host)
    write_cdi(host)
    faults.plant(host, {"edited": [NPU_SPEC, "davinci0", "davinci7"]})
    run.playbook("gate")
    remove(host, *([NPU_SPEC] if has_mark else [NPU_SPEC, MARK]))
    for __ in range(2):
        run.playbook("gate")
        assert (fleet.report["verdict"], open_incidents(fleet)) == ("fail", {"cdi-stale", "cdi-missing"})
    write_cdi(host)
    assert (run.playbook("gate"), open_incidents(fleet)) == ({}, set())


@pytest.mark.parametrize(
    ("runtimes", "use", "verdict"), [(OLD, None, "pass"), (NEW, vendor, "pass"), (NEW, None, "fail")]
)
def test_an_incident_for_a_missing_spec_stays_only_where_jobs_may_use_cdi(fleet_of, runtimes, use, verdict):
    fleet = fleet_of({"n01": {**CARD, "runtimes": runtimes}}, all={"probe_health": False})
    if use:
        use(fleet["n01"])
    # As the first gate of release 0.2.0 has opened it.
    assert LabSequence(fleet).playbook("gate", cdi_state="present")
    LabSequence(fleet).playbook("gate")
    assert fleet.report["verdict"] == verdict


@pytest.mark.parametrize(
    ("planted", "rule", "with_links"),
    [
        ({"missing": CONF}, "hccn-file-live", None),
        ({"stale_address": 0}, "hccn-file-live", "fail"),
        ({"hccn_line": "mtu_0=1500"}, "hccn-file-live", "warn"),
        ({"hccn_line": "gateway_0=10.9.0.1"}, "hccn-gateway", "fail"),
        ({"hccn_line": "gateway_0 = 10.20.0.1"}, "hccn-syntax", "fail"),
    ],
)
def test_a_fault_in_hccn_conf_blocks_only_where_it_is_used_or_declared(lab, planted, rule, with_links):
    host = lab(**CARD, planted=planted)
    assert findings(gate(host)).get(rule) == with_links
    faults.plant(host, {"link_down": [0]})
    assert gate(host)["verdict"] == "pass"
    declared = gate(host, hccn_ports=[{"physical_id": 0, "address": "10.20.0.11/24"}])
    assert findings(declared).get(rule) == (with_links and "fail")
