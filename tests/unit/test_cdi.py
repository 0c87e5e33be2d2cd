import json

import pytest

from plugins.plugin_utils._converge.pending import pending
from tests.lab import faults
from tests.support import NPU_SPEC, ROOTINFO, build_report, evidence, findings, gate, probe, spec_of, write_cdi

DRIVER = "/usr/local/Ascend/driver"


def mounts(host):
    return {mount["containerPath"]: mount["hostPath"] for mount in spec_of(host)["containerEdits"]["mounts"]}


def devices(host):
    return {
        device["name"]: [node["path"] for node in device["containerEdits"]["deviceNodes"]]
        for device in spec_of(host)["devices"]
    }


def test_the_spec_of_an_a2_host(lab):
    host = lab("A2", cards=[1, 4], logic_ids=[1, 0], planted={"old_ranktable": True})
    write_cdi(host)
    spec = spec_of(host)
    assert (spec["cdiVersion"], spec["kind"]) == ("0.5.0", "huawei.com/npu")
    assert devices(host) == {"1": ["/dev/davinci1"], "4": ["/dev/davinci4"], "all": ["/dev/davinci1", "/dev/davinci4"]}
    assert spec["containerEdits"]["env"] == ["ASCEND_VISIBLE_DEVICES=void"]
    assert spec["containerEdits"]["deviceNodes"] == [
        {"path": f"/dev/{name}"} for name in ("davinci_manager", "devmm_svm", "hisi_hdc")
    ]
    assert set(mounts(host)) == {
        DRIVER,
        "/usr/local/dcmi",
        "/usr/local/bin/npu-smi",
        "/usr/bin/hccn_tool",
        "/var/queue_schedule",
        "/etc/hccn.conf",
        ROOTINFO,
    }
    assert all("ro" in mount["options"] for mount in spec["containerEdits"]["mounts"])
    assert str(host.root) not in host.read(NPU_SPEC)


def test_a5_gets_logic_ids_ub_nodes_and_ub_libraries(lab):
    host = lab("A5", cards=[4, 6], logic_ids=[1, 0])
    write_cdi(host)
    assert list(devices(host)) == ["0", "1", "all"]
    shared = [node["path"] for node in spec_of(host)["containerEdits"]["deviceNodes"]]
    assert shared[2:] == ["/dev/uburma/udma4", "/dev/uburma/udma6", "/dev/ummu/tid"]
    assert {"/usr/lib64/libnl-3.so.200", "/usr/lib64/urma", "/usr/lib/aarch64-linux-gnu/libummu.so.1"} <= set(
        mounts(host)
    )


@pytest.mark.parametrize(
    ("valid", "asked", "mounted"), [(True, False, False), (True, True, True), (False, True, False)]
)
def test_a5_mounts_its_ranktable_only_on_request_and_if_valid(lab, valid, asked, mounted):
    host = lab("A5", cards=[0], rootinfo=True, planted={} if valid else {"old_ranktable": True})
    write_cdi(host, cdi_mount_rootinfo=asked)
    assert (ROOTINFO in mounts(host)) == mounted


def test_the_minimal_set_of_a_driver_in_another_place(lab):
    host = lab("A2", cards=[0], install_path="/opt/npu", planted={"missing": "/etc/hccn.conf"})
    write_cdi(host, cdi_driver_mount="minimal")
    parts = ("lib64", "include", "version.info", "tools/hccn_tool")
    assert {inner: outer for inner, outer in mounts(host).items() if "driver" in inner} == {
        f"{folder}/{part}": f"/opt/npu/driver/{part}" for folder in (DRIVER, "/opt/npu/driver") for part in parts
    }
    assert "/etc/hccn.conf" not in mounts(host)


def test_extra_mounts_stay_text_and_must_exist(lab):
    host, odd = lab("A2", cards=[0]), '/data/模型 "a": #b'
    host.write(odd, "")
    plan = write_cdi(
        host, cdi_extra_mounts=[{"host_path": odd, "container_path": "/m", "read_only": "no"}, {"host_path": "/gone"}]
    )
    assert spec_of(host)["containerEdits"]["mounts"][-1] == {
        "hostPath": odd,
        "containerPath": "/m",
        "options": ["rw", "nosuid", "nodev", "rbind", "rprivate"],
    }
    assert "/gone of cdi_extra_mounts does not exist" in plan.notes[0]


@pytest.mark.parametrize(
    ("path", "refused"),
    [
        ("/etc/cdi/.other.json", True),
        ("/etc/cdi/other.yaml", True),
        ("/etc/cdi/other.yml", False),
        ("/var/run/cdi/other.json", False),
    ],
)
def test_a_device_that_its_folder_already_has_is_left_to_that_file(lab, path, refused):
    host = lab("A2", cards=[0], planted={"rival_cdi_spec": path})
    assert (write_cdi(host).problems, host.path(NPU_SPEC).exists()) == ([], not refused)
    problems = write_cdi(host, cdi_driver_mount="minimal").problems
    assert [f"{path} already defines huawei.com/npu=0" in problem for problem in problems] == [True] * refused
    assert host.path(NPU_SPEC).exists() != refused


def test_the_vendors_own_kind_is_no_conflict(lab):
    host = lab("A2", cards=[0])
    host.write(
        "/etc/cdi/vendor.json",
        json.dumps({"cdiVersion": "0.8.0", "kind": "ascend.com/npu", "devices": [{"name": "0"}]}),
    )
    plan = write_cdi(host)
    assert (plan.problems, plan.files[0]) == ([], {"path": NPU_SPEC, "content": host.read(NPU_SPEC)})


@pytest.mark.parametrize(
    "planted",
    [
        {"no_driver": True},
        {"chip_off_driver": 1},
        {"missing": "/dev/davinci1"},
        {"missing": "/dev/davinci_manager"},
        {"missing": "/usr/local/bin/npu-smi"},
    ],
)
def test_a_good_spec_survives_a_failed_probe(lab, planted):
    host = lab("A2", cards=[0, 1], dcmi=False)
    write_cdi(host)
    good = host.read(NPU_SPEC)
    faults.plant(host, planted)
    assert "was left as it is" in write_cdi(host).problems[0]
    assert host.read(NPU_SPEC) == good
    write_cdi(host, cdi_state="absent")
    assert not host.path(NPU_SPEC).exists()


def test_a_host_without_npus_gets_no_spec(lab):
    host = lab(hcas=1)
    assert (write_cdi(host).problems, host.path("/etc/cdi").exists()) == ([], False)


def test_a_spec_loses_a_chip_only_when_the_inventory_agrees(lab):
    host = lab("A2", cards=[0, 1])
    write_cdi(host)
    faults.plant(host, {"chip_off_bus": 1})
    assert "it would lose NPU 1" in write_cdi(host).problems[0]
    write_cdi(host, npufleet_expect={"npu_count": 1})
    assert list(devices(host)) == ["0", "all"]


@pytest.fixture
def site(lab):
    """A host with a spec of its own, which works and is not what we would write."""
    host = lab("A2", cards=[0, 1], addressed=True, runtimes={"dockerd": "28.3.0"})
    edits = {
        "deviceNodes": [{"path": f"/dev/{name}"} for name in ("davinci_manager", "devmm_svm", "hisi_hdc")],
        "mounts": [{"hostPath": DRIVER, "containerPath": DRIVER}],
    }
    own = [{"name": f"npu{key}", "containerEdits": {"deviceNodes": [{"path": f"/dev/davinci{key}"}]}} for key in (0, 1)]
    spec = {"cdiVersion": "0.6.0", "kind": "huawei.com/npu", "devices": own, "containerEdits": edits}
    host.write(NPU_SPEC, json.dumps(spec))
    return host


@pytest.mark.parametrize(
    ("variables", "found"),
    [({}, {"cdi-stale": "warn"}), ({"cdi_state": "absent"}, {}), ({"cdi_state": "absent", "cdi_quarantine": True}, {})],
)
def test_the_sites_own_spec_stays_and_passes(site, variables, found):
    before = site.fingerprint()
    assert write_cdi(site, **variables).problems == []
    assert (site.fingerprint(), findings(gate(site, **variables))) == (before, found)
    assert pending(probe(site, **variables), ["cdi"]) == []


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("{", "[", "does not parse"), ("davinci1", "gone", "names /dev/gone"), ("davinci_manager", "davinci0", "lacks")],
)
def test_the_sites_broken_spec_fails_and_is_moved_only_with_consent(site, old, new, cause):
    theirs = site.read(NPU_SPEC).replace(old, new)
    site.write(NPU_SPEC, theirs)
    (problem,) = write_cdi(site).problems
    assert (cause in problem, "cdi_quarantine: true" in problem, site.read(NPU_SPEC)) == (True, True, theirs)
    assert [findings(gate(site, cdi_state=state))["cdi-stale"] for state in ("present", "absent")] == ["fail"] * 2
    write_cdi(site, cdi_quarantine=True)
    assert (site.read(f"{NPU_SPEC}.quarantined"), findings(gate(site))) == (theirs, {})
    assert [entry.get("state") for entry in write_cdi(site, cdi_quarantine=True).files] == [None]


def test_the_sites_spec_is_no_place_for_a_declared_mount_or_a_fence(site):
    (problem,) = write_cdi(site, cdi_extra_mounts=[{"host_path": "/etc"}]).problems
    assert "cdi_extra_mounts cannot be applied" in problem
    host = probe(site)
    host.system["fences"] = [{"physical_id": 1, "serial": None, "rules": [], "reason": "", "since": ""}]
    report = build_report([host])
    assert (report["verdict"], "offers the fenced NPU 1" in evidence(report, "cdi-stale")) == ("fail", True)


def test_the_sites_spec_needs_no_addresses_on_a_host_that_was_never_cabled(site):
    site.write(NPU_SPEC, site.read(NPU_SPEC).replace(DRIVER, f"{DRIVER}/lib64"))
    assert findings(gate(site))["cdi-address-source"] == "fail"
    faults.plant(site, {"link_down": [0, 1]})
    assert gate(site)["verdict"] == "pass"


def test_an_empty_file_is_nobodys(site):
    site.write(NPU_SPEC, "")
    write_cdi(site)
    assert list(devices(site)) == ["0", "1", "all"]


def test_a_declared_mount_that_is_left_out_is_a_warning_of_every_gate(lab):
    host, declared = lab("A2", cards=[0]), {"cdi_extra_mounts": [{"host_path": "/gone"}]}
    write_cdi(host, **declared)
    assert findings(gate(host, **declared)) == {"cdi-stale": "warn"}
