import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils._transport import diversity
from plugins.plugin_utils._transport.allow_list import ucx_entries
from plugins.plugin_utils._transport.filters import with_ranges
from tests.lab.software import install_ucx
from tests.support import ENV_FILE, RDMA_SPEC, environment_of, evidence, findings, gate, spec_of, write_transport

TENT, UCX, PORTS = "/etc/npufleet/tent.json", "/etc/ucx/ucx.conf", "/etc/npufleet/MultiQpSrcPort.cfg"
BONDS = [{"name": f"mlx5_bond_{number}", "bond": [f"a{number}", f"b{number}"]} for number in range(16)]


def settle(host, **variables):
    """Writes twice. The second run must change nothing, and the gate must see no drift."""
    plan = write_transport(host, **variables)
    assert plan["problems"] == []
    assert write_transport(host, **variables)["changed_paths"] == []
    assert "transport-drift" not in findings(gate(host, **variables))
    return plan


def source_ports_of(host):
    addresses, ports = host.read(PORTS).splitlines()[-1].split("=")
    assert addresses == "0.0.0.0,0.0.0.0"
    return [int(port) for port in ports.split(",")]


def test_one_list_becomes_every_setting(lab):
    host = lab("A2", cards=[0], hcas=11)
    settle(host, transport_devices=["mlx5_10", "mlx5_1"])
    environment = environment_of(host)
    assert 1 <= int(environment.pop("UCX_IB_ROCE_PATH_FACTOR")) <= 1023
    assert environment == {
        "NPUFLEET_TRANSPORT": ENV_FILE,
        "MC_TE_FILTERS": "mlx5_1,mlx5_10",
        "MC_TENT_CONF": TENT,
        "MC_CUSTOM_TOPO_JSON": "/etc/npufleet/nic-priority-matrix.json",
        "UCX_NET_DEVICES": "mlx5_1:1,mlx5_10:1",
        "NCCL_IB_HCA": "=mlx5_1:1,mlx5_10:1",
        "HCCL_SOCKET_IFNAME": "=ens1",
        "HCCL_RDMA_TC": "132",
        "HCCL_RDMA_SL": "4",
        "HCCL_RDMA_QP_PORT_CONFIG_PATH": "/etc/npufleet",
    }
    matrix = {"cpu:0": [["mlx5_10"], ["mlx5_1"]], "cpu:1": [["mlx5_1"], ["mlx5_10"]]}
    assert json.loads(host.read(environment["MC_CUSTOM_TOPO_JSON"])) == matrix
    assert json.loads(host.read(TENT)) == {
        "topology": {"rdma_whitelist": ["mlx5_1", "mlx5_10"], "priority_matrix": matrix}
    }
    spec = spec_of(host, RDMA_SPEC)
    assert (spec["cdiVersion"], [device["name"] for device in spec["devices"]]) == (
        "0.3.0",
        ["mlx5_1", "mlx5_10", "all"],
    )
    assert spec["devices"][2]["containerEdits"]["deviceNodes"] == [
        {"path": f"/dev/infiniband/uverbs{number}"} for number in (9, 0)
    ]
    in_shell = subprocess.run(
        ["sh", "-c", 'set -a; . "$0"; env', host.path(ENV_FILE)], capture_output=True, text=True, check=True
    )
    assert set(spec["containerEdits"]["env"]) <= set(in_shell.stdout.splitlines())
    assert len(spec["containerEdits"]["env"]) == len(environment)


@pytest.mark.parametrize(
    ("declared", "chosen"),
    [
        ("mlx5_2, mlx5_0:1", "mlx5_0,mlx5_2"),
        ({"link_layer": "infiniband"}, "mlx5_1"),
        ({"min_rate_gbps": "200"}, "mlx5_0,mlx5_1"),
        ({"subnet": "10.102.0.0/16"}, "mlx5_2"),
        ({"near_npu": True}, "mlx5_0,mlx5_1"),
        ({"near_npu": [4]}, "mlx5_1"),
        ({"near_npu": 0, "link_layer": "Ethernet"}, "mlx5_0"),
        ("all", "mlx5_0,mlx5_1,mlx5_2"),
        (None, "mlx5_0,mlx5_1,mlx5_2"),
    ],
)
def test_names_and_selectors(lab, declared, chosen):
    host = lab("A2", cards=[0, 4], hcas=[{}, {"link_layer": "InfiniBand"}, {"rate": "25 Gb/sec (1X EDR)"}])
    settle(host, transport_devices=declared)
    assert environment_of(host)["MC_TE_FILTERS"] == chosen


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"transport_devices": ["mlx5_"]}, "no HCA is named 'mlx5_'; the host has mlx5_0, mlx5_1"),
        (
            {"transport_devices": {"min_rate_gbps": 800}},
            "selects no HCA; the host has mlx5_0 (Ethernet, 200 Gb/s, 10.100.0.11)",
        ),
        ({"transport_devices": {"rate": 200}}, "takes the keys link_layer, min_rate_gbps, subnet, near_npu, not rate"),
        ({"transport_devices": {"min_rate_gbps": "fast"}}, "min_rate_gbps is 'fast', not a number"),
        ({"transport_hccl_traffic_class": 106}, "not a multiple of 4"),
        ({"transport_hccl_interface": "eth9"}, "there is no 'eth9'"),
        ({"transport_source_ports": 33}, "from 0 to 32"),
        ({"transport_tent_file": "/etc/tent.jsn"}, "/etc/tent.jsn does not exist"),
    ],
)
def test_a_wrong_setting_is_named_and_nothing_is_written(lab, variables, cause):
    host = lab("A2", cards=[0], hcas=2)
    assert cause in write_transport(host, **variables)["problems"][0]
    assert not host.path("/etc/npufleet").exists()


@pytest.mark.parametrize(
    ("line", "chosen"),
    [
        ('export MC_TE_FILTERS="mlx5_1, mlx5_2"  # ours', "mlx5_1,mlx5_2"),
        ("MC_TE_FILTERS_EXCLUDE=mlx5_0", "mlx5_1,mlx5_2"),
        ("UCX_NET_DEVICES=mlx5_[0-1]:1,eno1", "mlx5_0,mlx5_1"),
        ("NCCL_IB_HCA=^=mlx5_1", "mlx5_0,mlx5_2"),
        ("""MC_TENT_CONF='{"topology": {"rdma_whitelist": ["mlx5_2"]}}'""", "mlx5_2"),
    ],
)
def test_an_existing_filter_beats_everything_and_yields_to_the_inventory(lab, line, chosen):
    host = lab(hcas=3)
    host.write("/etc/profile.d/site.sh", line + "\n")
    settle(host)
    assert environment_of(host)["MC_TE_FILTERS"] == chosen
    settle(host, transport_devices=["mlx5_0"])
    assert environment_of(host)["MC_TE_FILTERS"] == "mlx5_0"


def test_the_users_tent_keys_survive_and_stay_secret(lab):
    host = lab(hcas=2)
    site = {
        "metadata": {"password": "hunter2"},
        "topology": {"rdma_whitelist": ["mlx5_1"], "priority_matrix": {"cpu:0": [["mlx5_0"], []]}},
    }
    host.write("/opt/tent.json", "\ufeff" + json.dumps(site), 0o640)
    host.write(TENT, '{"log_level": "info"}')
    host.write("/etc/environment", "MC_TENT_CONF=/opt/tent.json\n")
    plan = settle(host, transport_matrix=False)
    assert json.loads(host.read(TENT)) == {
        "log_level": "info",
        "metadata": site["metadata"],
        "npufleet_copied_keys": ["metadata/password"],
        "topology": {"rdma_whitelist": ["mlx5_1"]},
    }
    assert host.path(TENT).stat().st_mode & 0o777 == 0o640
    assert "hunter2" not in json.dumps([plan, gate(host)])


def test_a_list_outlives_its_variable_but_everything_follows_the_hardware(lab):
    host = lab(hcas=2)
    settle(host, transport_devices=["mlx5_1"])
    assert write_transport(host)["changed_paths"] == []
    settle(host, transport_devices="all")
    assert "MC_CUSTOM_TOPO_JSON" not in environment_of(host)
    host.remove("/sys/class/infiniband/mlx5_1")
    settle(host)
    assert environment_of(host)["MC_TE_FILTERS"] == "mlx5_0"


def test_an_empty_list_writes_no_filter_and_leaves_one_alone(lab):
    host = lab(hcas=2)
    settle(host, transport_devices=[])
    assert set(environment_of(host)) == {"NPUFLEET_TRANSPORT", "UCX_IB_ROCE_PATH_FACTOR"}
    assert not host.path(TENT).exists()
    settle(host, transport_devices=["mlx5_1"])
    host.write(TENT, '{"topology": {"rdma_whitelist": ["by hand"]}}')
    assert write_transport(host, transport_devices=[])["changed_paths"] == []


def test_tent_is_on_only_by_request(lab):
    host = lab(hcas=1)
    settle(host, transport_use_tent="true")
    assert environment_of(host)["MC_USE_TENT"] == "1"
    settle(host, transport_use_tent="0")
    assert "MC_USE_TENT" not in host.read(ENV_FILE)


@pytest.mark.parametrize(("version", "line"), [("1.22.0", "UCX_NET_DEVICES=mlx5_bond_[0-15]:1"), ("1.18.1", None)])
def test_no_line_of_ucx_conf_is_too_long(lab, version, line):
    host = lab(hcas=BONDS, ucx={"version": version})
    shipped = host.read(UCX)
    plan = settle(host, transport_devices={"link_layer": "Ethernet"})
    assert host.read(UCX).startswith(shipped)
    assert [found for found in host.read(UCX).splitlines() if "NET_DEVICES" in found] == [line] * bool(line)
    assert ["199 characters" in note for note in plan["notes"]] == [True] * (not line)
    assert len(environment_of(host)["UCX_NET_DEVICES"].split(",")) == 16


@given(
    st.lists(
        st.builds(
            "{}{}:{}".format, st.sampled_from(["mlx5_", "mlx5_bond_", "hns_0"]), st.integers(0, 12), st.integers(1, 2)
        )
    )
)
def test_ranges_expand_to_the_same_list(entries):
    assert ucx_entries(with_ranges(entries)) == entries


def test_a_ucx_with_random_paths_gets_them(lab):
    host = lab(hcas=1, ucx={"version": "1.15.0", "random_path": True})
    settle(host)
    assert "UCX_IB_ROCE_RANDOM_PATH=y\nUCX_IB_ROCE_PATH_FACTOR=1\n" in host.read(UCX)


def test_a_reroll_moves_ports_and_factor_and_converge_keeps_them(lab):
    host = lab("A2", cards=[0], hcas=1, ucx={"version": "1.22.0"})
    shipped = host.read(UCX)
    assert "nothing to re-roll" in write_transport(host, advance=True)["problems"][0]
    settle(host)
    first_ports, first_ucx = source_ports_of(host), host.read(UCX)
    second = write_transport(host, advance=True)
    assert not set(first_ports) & set(source_ports_of(host))
    assert first_ucx != host.read(UCX)
    assert source_ports_of(host) == diversity.source_ports(host.name, 1, 4)
    assert "path 0" in " ".join(second["effects"])
    assert write_transport(host)["changed_paths"] == []
    settle(host, transport_path_diversity=False)
    assert (host.path(PORTS).exists(), host.read(UCX), "PATH" in host.read(ENV_FILE)) == (False, shipped, False)


def test_stored_epochs_keep_their_values():
    assert (diversity.source_ports("n01", 3, 2), diversity.path_factor("n01", 3, 2)) == ([49938, 61206], 101)


@given(st.text(max_size=20), st.integers(0, 10**6), st.integers(1, 511), st.integers(1, 32))
def test_source_ports_are_in_range_and_never_return_soon(name, epoch, later, count):
    ports = diversity.source_ports(name, epoch, count) + diversity.source_ports(name, epoch + later, count)
    assert len(set(ports)) == 2 * count
    assert all(49152 <= port <= 65535 for port in ports)


@given(st.text(max_size=20), st.integers(0, 10**6), st.integers(1, 64))
def test_the_path_factor_is_valid_and_changes_each_epoch(name, epoch, paths):
    factor = diversity.path_factor(name, epoch, paths)
    assert 1 <= factor < 1024
    assert factor * (paths - 1) <= 16383
    assert factor != diversity.path_factor(name, epoch + 1, paths)


def test_a_state_file_of_a_later_release_is_refused(lab):
    host = lab(hcas=1)
    host.write("/etc/npufleet/transport-state.json", '{"schema": 2}')
    assert "its schema is 2" in write_transport(host)["problems"][0]


def test_a_name_that_a_shell_would_run_is_refused(lab):
    assert "cannot be written" in write_transport(lab(hcas=[{"name": "a$(b)"}]))["problems"][0]


def test_the_copy_of_a_tent_file_follows_its_keys_and_its_privacy(lab):
    host = lab(hcas=1)
    host.write("/opt/site/tent.json", '{"a": {"password": "x", "port": 1}}', 0o644)
    settle(host, transport_tent_file="/opt/site/tent.json")
    host.path("/opt/site").chmod(0o700)
    settle(host, transport_tent_file="/opt/site/tent.json")
    assert host.path(TENT).stat().st_mode & 0o777 == 0o600
    host.write("/opt/site/tent.json", '{"a": {"port": 2}}')
    assert "(new value)" in settle(host, transport_tent_file="/opt/site/tent.json")["diff"][0]["after"]
    assert json.loads(host.read(TENT))["a"] == {"port": 2}


@pytest.mark.parametrize(
    ("path", "text", "name", "value"),
    [
        (TENT, '{"topology": {"rdma_blacklist": ["mlx5_0"]}}', "MC_TE_FILTERS", "mlx5_1"),
        ("/etc/nccl.conf", "NCCL_IB_HCA==mlx5_1\n", "NCCL_IB_HCA", "=mlx5_1:1"),
        ("/etc/environment", "UCX_NET_DEVICES=eno1\n", "UCX_NET_DEVICES", "eno1"),
        (UCX, "UCX_NET_DEVICES=mlx5_1:1,eno1\n", "UCX_NET_DEVICES", "mlx5_1:1,eno1"),
        ("/etc/environment", "HCCL_RDMA_QP_PORT_CONFIG_PATH=/opt\n", "HCCL_RDMA_QP_PORT_CONFIG_PATH", None),
    ],
)
def test_nothing_declared_widens_or_replaces_no_setting_of_the_site(lab, path, text, name, value):
    host = lab("A2", cards=[0], hcas=2, planted={"file": [path, text]})
    settle(host)
    assert environment_of(host).get(name) == value


def test_the_sites_matrix_and_number_of_queue_pairs_stay(lab):
    host = lab("A2", cards=[0], hcas=1, planted={"file": ["/etc/environment", "HCCL_RDMA_QPS_PER_CONNECTION=8\n"]})
    host.write(TENT, '{"topology": {"priority_matrix": {"npu:0": [["mlx5_0"], []]}}}')
    settle(host)
    assert len(source_ports_of(host)) == 8
    assert "npu:0" in host.read(TENT)


def test_a_reroll_changes_nothing_but_paths(lab):
    host = lab(hcas=1)
    settle(host, transport_use_tent=True)
    assert "Run converge" in write_transport(host, advance=True)["problems"][0]


@pytest.mark.parametrize(("declared", "severity"), [(None, "warn"), ("mlx5_0", "fail")])
def test_ucx_gets_its_section_only_once_it_is_there(lab, declared, severity):
    host = lab(hcas=2)
    settle(host, transport_devices=declared)
    assert (host.path("/etc/ucx").exists(), "UCX_IB_ROCE_PATH_FACTOR" in environment_of(host)) == (False, True)
    install_ucx(host, "1.22.0")
    assert findings(gate(host)) == {"transport-drift": severity}
    settle(host)
    host.remove("/usr/bin/ucx_info")
    assert (write_transport(host)["changed_paths"], "[npufleet]" in host.read(UCX)) == ([], True)


@pytest.mark.parametrize("path", [UCX, "/etc/environment"])
def test_the_sites_own_path_factor_stays_in_force(lab, path):
    host = lab(hcas=1, ucx={"version": "1.22.0"})
    host.write(path, "UCX_IB_ROCE_PATH_FACTOR=7\n")
    before = host.read(UCX)
    settle(host)
    assert (host.read(UCX), "PATH_FACTOR" in host.read(ENV_FILE)) == (before, False)


@pytest.mark.parametrize("path", [ENV_FILE, PORTS, "/etc/npufleet/nic-priority-matrix.json", RDMA_SPEC])
def test_someone_elses_file_is_moved_only_with_consent(lab, path):
    host = lab("A2", cards=[0], hcas=1)
    host.write(path, "theirs\n")
    before = host.fingerprint()
    assert f"{path} is not ours. Set transport_quarantine" in write_transport(host)["problems"][0]
    assert (host.fingerprint(), gate(host)["verdict"]) == (before, "pass")
    settle(host, transport_quarantine=True)
    assert host.read(f"{path}.quarantined") == "theirs\n"


@pytest.mark.parametrize(
    ("first", "later"), [("all", None), ("mlx5_1", None), ("mlx5_1", "mlx5_1"), ({"subnet": "10.101.0.0/16"},) * 2]
)
def test_a_list_outlives_the_absence_of_every_hca(lab, first, later):
    host = lab(hcas=2)
    settle(host, transport_devices=first)
    for name in ("mlx5_0", "mlx5_1"):
        host.remove(f"/sys/class/infiniband/{name}")
    before = host.fingerprint()
    assert "mlx5_1) is kept" in write_transport(host, transport_devices=later)["problems"][0]
    assert "shows no HCA" in evidence(gate(host, transport_devices=later), "transport-drift")
    assert host.fingerprint() == before
    settle(host, transport_devices="all")
    settle(host)
    assert "MC_TE_FILTERS" not in environment_of(host)
