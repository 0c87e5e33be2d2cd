from plugins.module_utils._host.files import HostFiles
from plugins.module_utils._rdma.probe import probe_rdma


def read(host):
    facts = probe_rdma(HostFiles(str(host.root)))
    return facts, {hca["name"]: hca for hca in facts["devices"]}


def test_reads_a_roce_card(lab):
    facts, hcas = read(lab(hcas=12))
    hca = hcas["mlx5_2"]
    assert (facts["errors"], facts["rdma_cm"]) == ([], "/dev/infiniband/rdma_cm")
    assert list(hcas) == [f"mlx5_{number}" for number in range(12)]
    assert (hca["driver"], hca["firmware_version"], hca["uverbs"]) == (
        "mlx5_core",
        "20.43.1014",
        "/dev/infiniband/uverbs9",
    )
    own = {"speed_gts": 16, "max_speed_gts": 16, "width": 16, "max_width": 16}
    assert hca["pcie"] == {**own, "slot_speed_gts": None, "slot_width": None, "uplinks": {}}
    assert hca["netdevs"] == [{"name": "ens2", "mtu": 4200, "state": "up", "bond": None}]
    (port,) = hca["ports"]
    assert (port["state"], port["physical_state"], port["rate_gbps"], port["link_layer"]) == (
        "ACTIVE",
        "LinkUp",
        200,
        "Ethernet",
    )
    assert [gid["index"] for gid in port["gids"]] == [0, 1, 2, 3]
    assert (port["best_gid"]["index"], port["best_gid"]["address"]) == (3, "10.102.0.11")


def test_the_best_gid_is_routable_and_the_hosts_own(lab):
    cards = [
        {"addresses": ["10.9.0.5", "10.1.0.5"], "foreign": ["10.9.0.5"]},
        {"addresses": ["fd00::5"]},
        {"addresses": []},
    ]
    _, hcas = read(lab(hcas=cards))
    best = [hca["ports"][0]["best_gid"] for hca in hcas.values()]
    assert [gid and gid["address"] for gid in best] == ["10.1.0.5", "fd00::5", None]


def test_bonds_virtual_functions_and_software_devices_are_normal(lab):
    cards = [
        {"name": "mlx5_bond_0", "netdev": "bond0", "bond": ["ens0f0", "ens0f1"], "bus": "0000:18:00.0"},
        {"name": "mlx5_4", "bus": "0000:18:00.2", "parent": "0000:18:00.0"},
        {"name": "rxe0", "bus": None, "rate": "2.5 Gb/sec (1X SDR)"},
    ]
    facts, hcas = read(lab(hcas=cards))
    assert facts["errors"] == []
    assert hcas["mlx5_bond_0"]["netdevs"][0]["bond"] == {
        "mode": "802.3ad",
        "width": 2,
        "members": {"ens0f0": "up", "ens0f1": "up"},
    }
    assert (hcas["mlx5_4"]["physical_function"], hcas["mlx5_4"]["ports"][0]["counters"]) == ("0000:18:00.0", {})
    assert (hcas["rxe0"]["bus_id"], hcas["rxe0"]["pcie"], hcas["rxe0"]["ports"][0]["rate_gbps"]) == (None, None, 2.5)


def test_each_npu_gets_its_nearest_hca(lab):
    facts, _ = read(lab("A2", cards=[0, 1, 4], hcas=2))
    assert [(entry["hca"], entry["distance"]) for entry in facts["nearest"]] == [
        ("mlx5_0", "PIX"),
        ("mlx5_0", "NODE"),
        ("mlx5_1", "PIX"),
    ]


def test_an_unreadable_state_is_null_with_an_error(lab):
    facts, hcas = read(lab(hcas=1, planted={"missing": "/sys/class/infiniband/mlx5_0/ports/1/state"}))
    assert hcas["mlx5_0"]["ports"][0]["state"] is None
    assert [error["what"] for error in facts["errors"]] == ["mlx5_0:1 state"]
