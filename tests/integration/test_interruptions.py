"""The hccn module as its own process, so that it can really be killed or run out of space."""

import json
import subprocess
import sys

import pytest

from tests.lab.ssh_host import SshHost
from tests.support import PROJECT, configure_ports, findings, gate, setters

CONF = "/etc/hccn.conf"
FOREIGN = ["# rack 3", "arp_0=-i eth0 -s 10.1.1.1 a", "arp_0=-i eth0 -s 10.1.1.2 b", "tcbw_1=0,0,0,0,100,0,0,0"]
SETTER = r"hccn_tool -i \d+ \S+ -[sad] "
PORT = {"physical_id": 0, "address": "10.9.0.5/24", "gateway": "10.9.0.1", "netdetect": "10.9.0.1"}
PORT.update(mtu=4200, tls=True, pfc=[4], dscp_to_tc={"33": 2})
SETTER_CALLS = 11


def prepared(lab, name="n01"):
    host = lab("A3", name=name, cards=[0], number=1, addressed=True)
    host.hccn_tool("-i 0 -gateway -s gateway 10.20.0.1", "-i 0 -ip_rule -a dir from ip 10.20.0.11 table 100")
    host.write(CONF, host.read(CONF) + "\n".join(FOREIGN) + "\n")
    return host


def module_command(host, root):
    arguments = host.folder / "arguments.json"
    arguments.write_text(json.dumps({"ANSIBLE_MODULE_ARGS": {"root": str(root), "ports": [PORT]}}))
    return ["env", f"PYTHONPATH={PROJECT}", sys.executable, "-m", "plugins.modules.hccn", arguments]


def outcome(host):
    return host.ports(), sorted(host.read(CONF).splitlines())


@pytest.mark.parametrize("moment", ["kill-before", "kill-after-device", "kill-in-write"])
def test_the_next_run_completes_one_that_was_killed_at_any_setter(lab, moment):
    undisturbed = prepared(lab)
    configure_ports(undisturbed, PORT)
    assert len(setters(undisturbed)) == SETTER_CALLS
    assert set(FOREIGN) <= set(outcome(undisturbed)[1])
    for call in range(SETTER_CALLS):
        host = prepared(lab, f"killed-{call}")
        host.misbehave(SETTER, moment, after=call, times=1)
        assert (
            subprocess.run(module_command(host, host.root), capture_output=True, timeout=120, check=False).returncode
            == -9
        )
        host.behave()
        assert findings(gate(host))["hccn-interrupted"] == "fail"
        assert "failed" not in configure_ports(host, PORT)
        assert outcome(host) == outcome(undisturbed), f"killed at setter {call}"
        assert not configure_ports(host, PORT)["changed"]


@pytest.mark.root
@pytest.mark.parametrize(
    ("free_pages", "cause"), [(0, "cannot write /etc/hccn.conf.npufleet-pending"), (1, "Its keys are safe")]
)
def test_the_next_run_completes_one_that_met_a_full_disk(lab, free_pages, cause):
    """With one page free, the copy fits, and the file fails when it outgrows its own page."""
    host, undisturbed = SshHost(prepared(lab).folder), prepared(lab, "undisturbed")
    for each in (host, undisturbed):
        room = 4090 - len(each.read(CONF))
        each.write(CONF, "".join(f"#{number:08}\n" for number in range(room // 10)) + each.read(CONF))
    configure_ports(undisturbed, PORT)
    host.start()
    try:
        etc = host.path("/etc")
        script = f"mount -n -t tmpfs -o size=1m tmpfs {etc} && cp /etc/hccn.conf {etc} && ! cat /dev/zero >{etc}/filler"
        assert host.run("sh", "-c", f"{script} && truncate -s -{4096 * free_pages} {etc}/filler").returncode == 0
        failed = json.loads(host.run(*module_command(host, host.root)).stdout)
        assert "No space left on device" in failed["msg"]
        assert cause in failed["msg"]
        host.run("rm", etc / "filler")
        assert "failed" not in json.loads(host.run(*module_command(host, host.root)).stdout)
        assert (host.ports(), sorted(host.run("cat", etc / "hccn.conf").stdout.splitlines())) == outcome(undisturbed)
    finally:
        host.stop()
