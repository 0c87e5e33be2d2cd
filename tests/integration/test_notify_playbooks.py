"""gate_notify in the real Ansible, and the alert rules in the real Prometheus and Alertmanager."""

import json
from datetime import timedelta
from urllib.request import urlopen

import pytest
import yaml

from tests.integration.outputs import failed
from tests.lab.cluster import free_ports
from tests.lab.daemon import Daemon, stop_all, wait_for
from tests.lab.programs import ALERTMANAGER, PROMETHEUS
from tests.lab.receiver import receiving
from tests.support import PROJECT
from tests.world import World

EXAMPLES = PROJECT / "examples/prometheus"
SECRET = "hunter2"
# Debian's Alertmanager reads its templates from a fixed path. Only its own namespace has this mount.
WITH_OWN_SHARE = (
    "unshare",
    "--mount",
    "sh",
    "-c",
    'mount --bind "$0" /usr/share && exec "$@"',
    PROMETHEUS.parents[1] / "share",
)


def test_the_urls_reach_their_service_and_nothing_else(fleet_of):
    fleet = fleet_of({"n01": {"hcas": 1, "faults": {"hca_down": "mlx5_0"}}}, all={"npufleet_expect": {"hcas": 1}})
    # The run's store ends with the run, so a task copies it.
    keep = {
        "ansible.builtin.copy": {
            "src": "{{ lookup('config', 'DEFAULT_LOCAL_TMP') }}/npufleet",
            "dest": f"{fleet.folder}/store",
        }
    }
    gate = {"block": [{"ansible.builtin.import_role": {"name": "npufleet.ascend.gate"}}], "always": [keep]}
    play = [{"hosts": "all", "gather_facts": False, "tasks": [gate]}]
    log = {"ANSIBLE_LOG_PATH": str(fleet.folder / "ansible.log")}
    with receiving() as hook:
        hook.answers[f"{SECRET}-down"] = 401, SECRET
        urls = [f"json://me:{SECRET}@{hook.address}/{SECRET}{end}" for end in ("", "-down")] + [f"slack://{SECRET}"]
        fleet.set_variables("n01", {"gate_notify": urls})
        alone = fleet.play(play, "-vvv", "--diff", **log)
        failed(alone, "Sent to entry 1 (json)", "entry 2 (json): the service answered", "entry 3 (slack): Apprise")
        assert len(hook.take(SECRET)) == 1
        fleet.set_variables("n01", {"gate_notify": urls[0] + "{% x"})
        broken = failed(fleet.play(play, "-vvv", "--diff", **log), "its value cannot be read", "Gate FAIL")
        fleet.set_variables("n01", {"gate_notify": urls[0], "gate_report_ulr": urls})
        mistyped = failed(fleet.play("gate", "-vvv", **log), "gate_report_ulr is not one of our variables")
        assert hook.take(SECRET)[0]["message"].startswith("NEW run-stopped")
    fleet.set_variables("n01", {})
    assert SECRET not in alone.stdout + broken.stdout + mistyped.stdout
    assert list(fleet.folder.glob("store/npufleet/*/*"))
    files = [path for part in ("store", "npufleet-report") for path in (fleet.folder / part).rglob("*")]
    assert [it for it in (*files, fleet.folder / "ansible.log") if it.is_file() and b"hunter2" in it.read_bytes()] == []


def start_servers(folder, hook):
    """Only the example's times and receivers are replaced."""
    prometheus, alertmanager = (f"127.0.0.1:{port}" for port in free_ports(2))
    routing = yaml.safe_load((EXAMPLES / "alertmanager.yml").read_text())
    routing["route"].update(group_wait="0s", group_interval="1s")
    for receiver in routing["receivers"]:
        receiver["webhook_configs"][0]["url"] = f"http://{hook.address}/{receiver['name']}"
    settings = {
        "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
        "rule_files": [str(EXAMPLES / "alerts.yml")],
        "alerting": {"alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]},
        "scrape_configs": [{"job_name": "gate", "static_configs": [{"targets": [hook.address]}]}],
    }
    for name, program, address, content, options in (
        (
            "alertmanager",
            ALERTMANAGER,
            alertmanager,
            routing,
            [f"--storage.path={folder}/a", "--cluster.listen-address="],
        ),
        ("prometheus", PROMETHEUS, prometheus, settings, [f"--storage.tsdb.path={folder}/p"]),
    ):
        (folder / f"{name}.yml").write_text(yaml.safe_dump(content))
        Daemon(folder, name).start(
            *WITH_OWN_SHARE, program, f"--config.file={folder}/{name}.yml", f"--web.listen-address={address}", *options
        )
    return alertmanager


@pytest.mark.root
def test_each_new_fault_pages_once_and_a_host_in_quarantine_does_not(tmp_path):
    world = World()

    def publish():
        world.now += timedelta(hours=1)
        world.gate()
        hook.page = "".join(f"{name} {value}\n" for name, value in world.metrics.items())

    def pages():
        return [it for post in hook.posts["pager"] for it in post["alerts"] if it["labels"].get("rule")]

    def active():
        with urlopen(f"http://{alertmanager}/api/v2/alerts", timeout=30) as answer:
            return [it for it in json.load(answer) if it["labels"].get("rule")]

    with receiving() as hook:
        try:
            alertmanager = start_servers(tmp_path, hook)
            for count, name in enumerate(("n01", "n02", "n03"), 1):
                world.faults[name].add("code")
                publish()
                wait_for(lambda: len(pages()) >= count, 60)  # noqa: B023
                # The third fault comes while the second is still in service.
                if name == "n01":
                    world.play("quarantine")
                    publish()
                    wait_for(lambda: not active(), 60)
        finally:
            stop_all(tmp_path)
    labels = [it["labels"] for it in pages()]
    assert [(it["alertname"], it["rule"]) for it in labels] == [("NpufleetNewFault", "npu-health")] * 3
    assert len({it["since"] for it in labels}) == 3
