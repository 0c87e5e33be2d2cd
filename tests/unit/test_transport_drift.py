"""Edits of the transport files, and the defaults that containers get."""

import json
import subprocess

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from plugins.plugin_utils._converge.pending import pending
from plugins.plugin_utils._transport import strays
from plugins.plugin_utils._transport.state import assignments
from tests.support import (
    ENV_FILE,
    RDMA_SPEC,
    build_report,
    environment_of,
    evidence,
    findings,
    gate,
    probe,
    spec_of,
    write_transport,
)
from tests.unit.test_transport import PORTS, TENT, UCX, settle

pytestmark = pytest.mark.slow

ONE = {"transport_devices": ["mlx5_1"]}
WHEELS = "/usr/local/python3.11.4/lib/python3.11/site-packages"


def in_spec(host):
    return dict(entry.split("=", 1) for entry in spec_of(host, RDMA_SPEC)["containerEdits"]["env"])


def drift(host, **variables):
    return findings(gate(host, **variables)).get("transport-drift")


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        *(
            (ENV_FILE, "PATH=/etc/npufleet\n", f"PATH=/etc/npufleet\n{line}\n")
            for line in (
                *("export MC_TE_FILTERS=mlx5_9", "unset NCCL_IB_HCA", " NCCL_IB_HCA=x", "NCCL_IB_HCA = x"),
                *("NCCL_IB_HCA+=,x", ". /opt/hunter2", "export TOKEN=hunter2", "TOKEN=hunter2", "NCCL_IB_HCA"),
                "# a\rNCCL_IB_HCA=x",
            )
        ),
        (ENV_FILE, "\nMC_TE", "\nreturn\nMC_TE"),
        (ENV_FILE, "\nMC_TE", "\n# off \\\nMC_TE"),
        (ENV_FILE, "\nMC_TE", "\nMC_TE_FILTERS=$(exit)\nMC_TE"),
        (ENV_FILE, "\n", "\nexport "),
        (ENV_FILE, "\n", "\n# "),
        (ENV_FILE, "\n", "\r\n"),
        (ENV_FILE, "# Written", "\ufeff# Written"),
        (UCX, "# END", "UCX_NET_DEVICES = all\n# END"),
        (UCX, "[npufleet]\n", ""),
        (PORTS, "\n0.0", "\n10.0.0.1,10.0.0.2=50000\n0.0"),
        (TENT, '"topology": {', '"topology": {}, "was": {'),
        (RDMA_SPEC, "  env:\n", "  env:\n    - MC_USE_TENT=0\n"),
    ],
)
def test_an_edit_is_flagged_and_mended(lab, path, old, new):
    host = lab("A2", cards=[0], hcas=2, ucx={"version": "1.22.0"})
    write_transport(host, **ONE)
    written = host.read(path)
    host.write(path, written.replace(old, new))
    edited = probe(host)
    report = build_report([edited])
    assert findings(report)["transport-drift"] == "fail"
    assert "hunter2" not in json.dumps(report)
    assert "transport" in pending(edited)
    assert write_transport(host)["changed_paths"] == [path]
    assert path == TENT or host.read(path) == written


def test_a_comment_is_no_drift_and_a_stray_line_stops_a_reroll(lab):
    host = lab(hcas=2)
    write_transport(host, **ONE)
    host.write(ENV_FILE, host.read(ENV_FILE) + "\n  # unset NCCL_IB_HCA\n")
    assert drift(host) is None
    host.write(ENV_FILE, host.read(ENV_FILE) + "unset NCCL_IB_HCA\n")
    assert evidence(gate(host), "transport-drift") == f"{ENV_FILE}: the role would not write line 12"
    assert "Run converge" in write_transport(host, advance=True)["problems"][0]


def test_deleted_variables_are_drift_although_the_inventory_declares_nothing(lab):
    host = lab(hcas=1)
    write_transport(host)
    host.remove(ENV_FILE)
    assert drift(host) == "fail"


@given(st.lists(st.sampled_from(["A=1", "B=2", "# c", "\n", "\n", "\n", " ", "\\", "unset A", "export ", "\r"])))
@example(["A=1", "\n", "# c", "\\", "\n", "B=2"])
def test_text_that_passes_for_ours_gives_a_shell_our_values(pieces):
    text = "A=1\nB=2\n" + "".join(pieces)
    if not strays.in_environment(text) and assignments(text) == {"A": "1", "B": "2"}:
        shell = subprocess.run(["sh", "-c", f'{text}\necho "$A $B"'], capture_output=True, text=True, check=True)
        assert (shell.stdout, shell.stderr) == ("1 2\n", "")


def test_a_filter_that_is_left_alone_must_mean_the_same_to_each_reader(lab):
    host = lab(hcas=2)
    write_transport(host, **ONE)
    host.write(ENV_FILE, host.read(ENV_FILE).replace("FILTERS=mlx5_1", 'FILTERS="mlx5_1"'))
    assert "MC_TE_FILTERS holds quotes" in write_transport(host, transport_devices=[])["problems"][0]


def test_a_copied_tent_key_that_differs_is_a_warning(lab):
    host = lab(hcas=2)
    host.write("/opt/tent.json", '{"metadata": {"password": "one"}}')
    settle(host, transport_tent_file="/opt/tent.json")
    host.write(TENT, host.read(TENT).replace("one", "hunter2"))
    report = gate(host, transport_tent_file="/opt/tent.json")
    assert findings(report) == {"transport-drift": "warn"}
    assert "hunter2" not in json.dumps(report)
    settle(host, transport_tent_file="/opt/tent.json")


@pytest.mark.parametrize(("matrix", "expected"), [(False, {"transport-bypass": "warn"}), (True, {})])
def test_a_matrix_file_named_in_the_tent_file_bypasses_the_list_unless_ours_wins(lab, matrix, expected):
    host = lab(hcas=2)
    host.write(TENT, '{"topology": {"custom_json_path": "/opt/all.json"}}')
    write_transport(host, **ONE, transport_matrix=matrix)
    assert findings(gate(host, transport_matrix=matrix)) == expected


@pytest.mark.parametrize(
    ("site", "variables", "name", "in_file", "in_container"),
    [
        ("", {}, "HCCL_IF_BASE_PORT", None, None),
        ("", {"transport_hccl_base_port": 60000}, "HCCL_IF_BASE_PORT", "60000", "60000"),
        ("HCCL_IF_BASE_PORT=60000", {}, "HCCL_IF_BASE_PORT", "60000", "60000"),
        ("", {}, "HCCL_SOCKET_IFNAME", "=eno1", None),
        ("HCCL_SOCKET_IFNAME=ens", {}, "HCCL_SOCKET_IFNAME", "ens", None),
        ("", {"transport_hccl_interface": "ens0"}, "HCCL_SOCKET_IFNAME", "=ens0", "=ens0"),
        ("UCX_NET_DEVICES=eno1", {}, "UCX_NET_DEVICES", "eno1", None),
        ("UCX_NET_DEVICES=mlx5_0:1,eno1", {}, "UCX_NET_DEVICES", "mlx5_0:1,eno1", "mlx5_0:1,eno1"),
    ],
)
def test_a_port_is_fixed_and_a_container_gets_an_interface_only_on_request(
    lab, site, variables, name, in_file, in_container
):
    host = lab("A2", cards=[0], hcas=1, planted={"file": ["/etc/environment", site]})
    assert settle(host, **variables)["notes"] == []
    assert (environment_of(host).get(name), in_spec(host).get(name)) == (in_file, in_container)


def test_a_port_and_an_interface_that_are_no_longer_declared_are_drift_until_converge_removes_them(lab):
    host = lab("A2", cards=[0], hcas=1)
    declared = {"transport_hccl_base_port": 60000, "transport_hccl_interface": "eno1"}
    settle(host, **declared)
    assert drift(host) == "fail"
    assert evidence(gate(host), "transport-drift").splitlines() == [
        f"{ENV_FILE}: HCCL_IF_BASE_PORT is set, not unset",
        f"{RDMA_SPEC} differs",
    ]
    assert "Run converge" in write_transport(host, advance=True)["problems"][0]
    assert write_transport(host, advance=True, **declared)["problems"] == []
    assert {"HCCL_IF_BASE_PORT", "HCCL_SOCKET_IFNAME"} <= set(in_spec(host))
    settle(host)
    assert not {"HCCL_IF_BASE_PORT", "HCCL_SOCKET_IFNAME"} & set(in_spec(host))


@pytest.mark.parametrize(
    ("wheel", "variables", "words"),
    [
        (f"{WHEELS}/mooncake_transfer_engine_npu-0.3.11.post1", ONE, "only the priority matrix"),
        ("/usr/lib/python3/dist-packages/mooncake_transfer_engine-0.3.9", {**ONE, "transport_matrix": False}, "every"),
        (f"{WHEELS}/mooncake_transfer_engine-0.3.12", ONE, None),
        (f"{WHEELS}/mooncake_transfer_engine-0.3.9", {}, None),
    ],
)
def test_an_old_mooncake_is_a_warning_where_the_list_is_narrow(lab, wheel, variables, words):
    host = lab(hcas=2)
    host.write(f"{wheel}.dist-info/METADATA", "")
    write_transport(host, **variables)
    probed = probe(host, **variables)
    found = [(one["severity"], words in one["message"]) for one in build_report([probed])["findings"]]
    assert found == [("warn", True)] * bool(words)
    del probed.system["transport"]["mooncake"]
    assert build_report([probed])["findings"] == []
