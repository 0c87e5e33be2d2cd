import json

import pytest

from tests.lab import faults
from tests.support import NPU_SPEC, ROOTINFO, spec_of, write_cdi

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
    assert "/gone of cdi_extra_mounts does not exist" in plan["notes"][0]


@pytest.mark.parametrize(
    ("path", "refused"),
    [
        ("/etc/cdi/.other.json", True),
        ("/etc/cdi/other.yaml", True),
        ("/etc/cdi/other.yml", False),
        ("/var/run/cdi/other.json", False),
    ],
)
def test_refuses_a_device_that_its_folder_already_has(lab, path, refused):
    host = lab("A2", cards=[0], planted={"rival_cdi_spec": path})
    problems = write_cdi(host)["problems"]
    assert [f"{path} already defines huawei.com/npu=0" in problem for problem in problems] == [True] * refused
    assert host.path(NPU_SPEC).exists() != refused


def test_the_vendors_own_kind_is_no_conflict(lab):
    host = lab("A2", cards=[0])
    host.write(
        "/etc/cdi/vendor.json",
        json.dumps({"cdiVersion": "0.8.0", "kind": "ascend.com/npu", "devices": [{"name": "0"}]}),
    )
    assert write_cdi(host)["state"] == "present"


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
    assert "was left as it is" in write_cdi(host)["problems"][0]
    assert host.read(NPU_SPEC) == good
    write_cdi(host, cdi_state="absent")
    assert not host.path(NPU_SPEC).exists()


def test_a_host_without_npus_gets_no_spec(lab):
    host = lab(hcas=1)
    assert (write_cdi(host)["problems"], host.path("/etc/cdi").exists()) == ([], False)


def test_a_spec_loses_a_chip_only_when_the_inventory_agrees(lab):
    host = lab("A2", cards=[0, 1])
    write_cdi(host)
    faults.plant(host, {"chip_off_bus": 1})
    assert "it would lose NPU 1" in write_cdi(host)["problems"][0]
    write_cdi(host, npufleet_expect={"npu_count": 1})
    assert list(devices(host)) == ["0", "all"]


@pytest.mark.parametrize("state", ["present", "absent"])
def test_someone_elses_file_of_our_name_is_kept(lab, state):
    host = lab("A2", cards=[0], planted={"rival_cdi_spec": NPU_SPEC})
    theirs = host.read(NPU_SPEC)
    write_cdi(host, cdi_state=state)
    assert (host.read(f"{NPU_SPEC}.quarantined"), host.path(NPU_SPEC).exists()) == (theirs, state == "present")
    assert write_cdi(host, cdi_state=state)["set_aside"] == []
