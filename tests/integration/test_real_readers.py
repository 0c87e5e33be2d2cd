"""Programs that we did not write read the lab's library and our files."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab.containers import run_in_container
from tests.lab.programs import MOONCAKE, TOOLS
from tests.lab.ssh_host import SshHost
from tests.support import ENV_FILE, environment_of, findings, gate, npu_facts, write_transport

BONDS = [{"name": f"mlx5_bond_{number}", "bond": [f"a{number}", f"b{number}"]} for number in range(16)]
GPUSTACK = """
import json
from gpustack_runtime.detector.ascend import AscendDetector
print("FOUND", json.dumps([
    [device.index, device.appendix["physical_id"], device.name, device.memory, device.appendix["bdf"]]
    for device in AscendDetector().detect_info()
]))
"""
# ucx_info shortens a long list when it prints it, so this asks UCX's parser for the whole.
UCX_DEVICES = """
import ctypes, sys
class Devices(ctypes.Structure):
    _fields_ = [("names", ctypes.POINTER(ctypes.c_char_p)), ("count", ctypes.c_uint)]
config = ctypes.POINTER(Devices)()
assert ctypes.CDLL(sys.argv[1]).ucp_config_read(None, None, ctypes.byref(config)) == 0
print(*(name.decode() for name in config.contents.names[: config.contents.count]))
"""
# Mooncake binds every address, so it runs only inside a host's own network namespace.
ENGINE = """
import fcntl, os, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 0x41))  # SIOCSIFFLAGS: lo up
from mooncake.engine import TransferEngine
TransferEngine().initialize("127.0.0.1", "P2PHANDSHAKE", "rdma", "")
os._exit(0)
"""


def output_of(*command, cwd=None, **environment):
    result = subprocess.run(
        command,
        cwd=cwd,
        env={"PATH": os.environ["PATH"], **environment},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


@pytest.mark.compiler
@pytest.mark.parametrize("product", ["310P", "910A", "A2", "A3", "A5"])
def test_gpustack_agrees_with_our_facts(lab, product):
    count = 6 if product in ("310P", "A3") else 3
    host = lab(product, cards=[0, 2, 3], logic_ids=list(reversed(range(count))))
    folder = str(host.path("/usr/local/Ascend/driver/lib64/driver"))
    text = output_of(sys.executable, "-c", GPUSTACK, LD_LIBRARY_PATH=folder, GPUSTACK_RUNTIME_DETECT_NO_PCI_CHECK="1")
    ours = [
        [chip[key] for key in ("logic_id", "physical_id", "name", "memory_mib", "bus_id")]
        for chip in npu_facts(host, "dcmi")["devices"]
    ]
    assert json.loads(re.search(r"FOUND (.*)", text)[1]) == ours
    assert len(ours) == count


def with_real_ucx(host):
    host.path("/usr/bin").mkdir(parents=True, exist_ok=True)
    host.write("/usr/bin/ucx_info", f'#!/bin/sh\nexec {TOOLS}/bin/ucx_info "$@"\n', 0o755)
    host.write("/etc/ucx/ucx.conf", (TOOLS / "etc/ucx/ucx.conf").read_bytes())
    return host


def ucx_info(host, *arguments, **environment):
    return output_of(TOOLS / "bin/ucx_info", *arguments, cwd=host.hardware, HOME=str(host.hardware), **environment)


@pytest.mark.parametrize("source", ["ucx.conf", "environment"])
def test_ucx_prints_our_values(lab, source):
    host = with_real_ucx(lab(hcas=3))
    write_transport(host, transport_devices=["mlx5_0", "mlx5_2"])
    ours = environment_of(host)
    printed = ucx_info(
        host, "-c", **(ours if source == "environment" else {"UCX_CONFIG_DIR": str(host.path("/etc/ucx"))})
    ).splitlines()
    assert "UCX_NET_DEVICES=mlx5_0:1,mlx5_2:1" in printed
    assert f"UCX_RC_MLX5_ROCE_PATH_FACTOR={ours['UCX_IB_ROCE_PATH_FACTOR']}" in printed
    assert ours["UCX_IB_ROCE_PATH_FACTOR"] != "1"


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("# END", "UCX_NET_DEVICES = all\n# END", "transport-drift"),
        ("# END", "UCX_NET_DEVICES: all\n# END", "transport-drift"),
        ("\nUCX_IB_ROCE", "\n  all\nUCX_IB_ROCE", "transport-drift"),
        ("# END", f"{'#' * 199}UCX_NET_DEVICES=all\n# END", "transport-drift"),
        ("[npufleet]\n", "[npufleet]\nCPU model=None\n", "transport-drift"),
        ("# END npufleet.ascend\n", "# END npufleet.ascend\nUCX_NET_DEVICES: all\n", "transport-bypass"),
        ("# END npufleet.ascend\n", "# END npufleet.ascend\n  7\n", "transport-bypass"),
        ("# END", "\n; UCX_NET_DEVICES=all\n  # all\n# END", None),
    ],
)
def test_the_gate_names_the_edits_that_ucx_acts_on(lab, old, new, rule):
    host = with_real_ucx(lab(hcas=2))
    write_transport(host, transport_devices=["mlx5_1"])

    def in_force():
        printed = ucx_info(host, "-c", UCX_CONFIG_DIR=str(host.path("/etc/ucx")))
        return re.findall(r"^UCX_(?:NET_DEVICES|RC_MLX5_ROCE_PATH_FACTOR)=.*", printed, re.MULTILINE)

    before = in_force()
    host.write("/etc/ucx/ucx.conf", host.read("/etc/ucx/ucx.conf").replace(old, new))
    assert (in_force() != before) == bool(rule)
    assert list(findings(gate(host))) == [rule] * bool(rule)


def test_ucx_takes_all_of_sixteen_bonds(lab):
    host = with_real_ucx(lab(hcas=BONDS))
    write_transport(host, transport_devices=[bond["name"] for bond in BONDS])
    folder = {"UCX_CONFIG_DIR": str(host.path("/etc/ucx"))}
    assert "\nUCX_NET_DEVICES=mlx5_bond_0:1,mlx5_bond_1:1,mlx5_bond_2:1," in ucx_info(host, "-c", **folder)
    for environment in (folder, environment_of(host)):
        parsed = output_of(sys.executable, "-c", UCX_DEVICES, TOOLS / "lib/libucp.so", cwd=host.hardware, **environment)
        assert parsed.splitlines()[-1].split() == [f"{bond['name']}:1" for bond in BONDS]


@pytest.mark.root
@pytest.mark.compiler
@pytest.mark.parametrize("matrix", [False, True])
def test_mooncake_uses_exactly_the_listed_hcas(lab, tmp_path, matrix):
    host = SshHost(lab(hcas=11).folder)
    write_transport(host, transport_devices=["mlx5_1", "mlx5_4"], transport_matrix=matrix)
    names = [f"mlx5_{number}" for number in range(11)]
    output_of("cc", "-shared", "-fPIC", "-o", tmp_path / "stub.so", Path(__file__).with_name("verbs_stub.c"))
    host.start()
    try:
        variables = (
            f"LD_PRELOAD={tmp_path}/stub.so",
            f"LD_LIBRARY_PATH={TOOLS}/lib",
            f"PYTHONPATH={MOONCAKE}",
            f"STUB_HCAS={','.join(names)}",
        )
        log = host.run(
            "sh", "-c", f'set -a; . {ENV_FILE}; exec env "$@"', "sh", *variables, sys.executable, "-c", ENGINE
        ).stderr
    finally:
        host.stop()
    if matrix:
        # The matrix replaces discovery, so Mooncake never looks at the other HCAs.
        assert set(re.findall(r"mlx5_\d+", log)) == {"mlx5_1", "mlx5_4"}, log
        assert "nic-priority-matrix.json" in log
    else:
        assert set(re.findall(r"Skipping device: (\w+)", log)) == set(names) - {"mlx5_1", "mlx5_4"}, log
        assert set(re.findall(r"Skipping unavailable device: (\w+)", log)) == {"mlx5_1", "mlx5_4"}


@pytest.mark.root
@pytest.mark.parametrize(
    ("hcas", "device", "nodes"),
    [(4, "all", ["rdma_cm", "uverbs0", "uverbs2"]), (4, "mlx5_1", ["rdma_cm", "uverbs2"]), (0, "all", ["*"])],
)
def test_podman_shows_only_the_allowed_uverbs_nodes_and_our_settings(lab, hcas, device, nodes):
    host = lab("A2", cards=[0], hcas=hcas)
    write_transport(host, transport_devices=["mlx5_1", "mlx5_3"] if hcas else None)
    script = 'echo /dev/infiniband/*; echo "$NCCL_IB_HCA"; test -r "$HCCL_RDMA_QP_PORT_CONFIG_PATH/MultiQpSrcPort.cfg"'
    result = run_in_container(host, [f"npufleet.io/rdma={device}"], script)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines() == [
        " ".join(f"/dev/infiniband/{node}" for node in nodes),
        "=mlx5_1:1,mlx5_3:1" if hcas else "",
    ]
