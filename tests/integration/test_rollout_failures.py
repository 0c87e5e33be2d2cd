"""Rolls that go wrong, on SSH hosts behind a real kube-apiserver."""

import json
import threading

import pytest

from tests.integration.outputs import failed, states, succeeded
from tests.lab import faults, observer, packages
from tests.lab.daemon import wait_for
from tests.lab.programs import BUNDLED_COLLECTIONS
from tests.lab.ssh_host import SshHost, start_fleet

pytestmark = pytest.mark.root

OLD, NEW = ("24.1.rc3", "7.5.0.1.129"), packages.NEWER["A2"]
JOURNAL = "/var/lib/npufleet/rollout-journal.json"
INSTALLED = [f"install firmware {NEW[1]}", f"install driver {NEW[0]}"]


class Lab:
    def __init__(self, fleet_of, folder):
        self.target = {**packages.newer(folder, "A2"), "settings": {"hccn_defaults": {"mtu": 4200}}}
        self.variables = {
            "npufleet_kubeconfig": f"{folder}/kubernetes/operator.kubeconfig",
            "rollout_drain": "kubernetes",
            "rollout_allow_reboot": True,
            "rollout_lock_hosts": ["head"],
            "rollout_soak": 0,
            "probe_health": False,
        }
        hosts = {name: {"product": "A2", "cards": [0], "addressed": True} for name in ("n01", "n02")}
        self.fleet = start_fleet(fleet_of({**hosts, "head": {}}))
        self.cluster = self.fleet.cluster.start(hosts, ["npufleet-labels", "npufleet-drain"])
        self.canary, self.later = SshHost(self.fleet["n01"].folder), self.fleet["n02"]
        self.untouched, self.watch = self.later.fingerprint(), observer.NodeWatch(self.cluster)
        self.environment = {"ANSIBLE_COLLECTIONS_PATH": f"{folder}/collections:{BUNDLED_COLLECTIONS}"}

    def arguments(self, **variables):
        return "-e", json.dumps({**self.variables, "rollout_targets": {"A2": self.target}, **variables})

    def roll(self, **variables):
        return self.fleet.play("rollout", *self.arguments(**variables), **self.environment)

    def stops(self, cause, is_drained=True, **variables):
        failed(self.roll(**variables), "Roll STOPPED")
        assert states(self.fleet) == {"n01": "failed", "n02": "not-reached", "head": "no-target"}
        outcome = self.fleet.saved("rollout-report")["hosts"]["n01"]
        assert cause in outcome["reason"]
        explained = {name: cause in reason for name, reason in self.cluster.cordoned().items()}
        assert explained == ({"n01": True} if is_drained else {})
        assert (self.later.fingerprint(), [name for _, name, _ in self.watch.changes if name == "n02"]) == (
            self.untouched,
            [],
        )
        return outcome


@pytest.fixture
def lab(fleet_of, tmp_path):
    return Lab(fleet_of, tmp_path)


def test_a_bad_checksum_and_a_failed_gate_stop_the_roll_a_blocked_drain_defers_and_nothing_is_installed_twice(lab):
    good = lab.target["driver"]
    lab.target["driver"] = {**good, "package": f"file://{good['package']}", "checksum": "0" * 64}
    lab.stops("has the checksum", is_drained=False)

    lab.target["driver"] = good
    lab.cluster.run_pods()
    lab.cluster.deploy("database", replicas=1, min_available=1, nodes=["n01"])
    daemons, pods = lab.cluster.run_everywhere("network"), lab.cluster.pods()
    blocked = lab.roll(npufleet_hosts="n01", rollout_drain_timeout=1)
    failed(blocked, "Roll INCOMPLETE: 1 deferred", "would violate the pod's disruption budget")
    assert (lab.cluster.pods(), lab.canary.events(), lab.cluster.cordoned()) == (pods, [], {})

    lab.cluster.call("DELETE", "/apis/policy/v1/namespaces/default/poddisruptionbudgets/database")
    spoil = {"ansible.builtin.copy": {"dest": "/etc/environment", "content": "ASCEND_RT_VISIBLE_DEVICES=9\n"}}
    (lab.fleet.folder / "spoil.yml").write_text(json.dumps([spoil]))
    lab.stops("the gate after its change", rollout_before_tasks="spoil.yml")
    assert json.loads(lab.canary.read(JOURNAL))["state"] == "failed"
    lab.canary.remove("/etc/environment")

    # Someone takes the Node back into service, and then out for a reason of their own.
    lab.cluster.cordon("n01", False)
    lab.cluster.cordon("n01")
    succeeded(lab.roll(npufleet_hosts="n01"))
    assert (lab.cluster.cordoned(), lab.canary.versions()) == ({"n01": None}, NEW)
    assert (set(lab.cluster.pods()), lab.canary.history()) == (daemons, [*INSTALLED, "reboot"])


def test_a_named_daemonset_is_stopped_for_the_installer_and_returns_after_a_kill_and_a_failure(lab):
    cluster, selector = lab.cluster, {"accelerator": "huawei-Ascend910"}
    cluster.run_pods()
    for name in cluster.nodes():
        cluster.set_labels(name, selector)
    others, _ = cluster.run_everywhere("network"), cluster.run_everywhere("plugin", selector)
    lab.watch = observer.NodeWatch(cluster)
    faults.plant(lab.canary, {"node_holder": "device-plugin"})
    consent = {"rollout_stop_daemonsets": "default/plugin"}

    def runs():
        return "n01" in [node for pod, node in cluster.pods().items() if pod.startswith("plugin")]

    def end_the_holder_with_its_pod():
        wait_for(lambda: not runs(), 600)
        faults.plant(lab.canary, {"holder_ends": "device-plugin"})

    assert "rollout_stop_daemonsets" in lab.stops("device-plugin", driver_idle_timeout=1)["reason"]
    assert lab.canary.history() == []

    threading.Thread(target=end_the_holder_with_its_pod, daemon=True).start()
    assert lab.fleet.play_until("Wait until the NPUs are idle", "rollout", *lab.arguments(**consent), **lab.environment)
    assert not runs()

    # This roll does not name the DaemonSet, so only the Node can tell.
    lab.canary.misbehave(f"installer firmware {NEW[1]}", "fail", times=1)
    lab.stops("exited with 1")
    wait_for(runs)

    succeeded(lab.roll(npufleet_hosts="n01", topology_node_selector=selector, **consent))
    node = cluster.nodes()["n01"]["metadata"]
    assert {**selector, "npufleet.io/driver-version": NEW[0]}.items() <= node["labels"].items()
    assert [key for key in node["annotations"] if "rollout" in key] == []
    assert (runs(), others <= set(cluster.pods()), cluster.cordoned()) == (True, True, {})


def test_a_failed_installer_is_rolled_back_on_request_and_a_host_that_never_returns_stays_drained(lab):
    lab.target["rollback_drivers"] = [packages.build(lab.fleet.folder, "A2", "driver", OLD[0])]
    lab.canary.misbehave(f"installer driver {NEW[0]}", "fail", times=1)
    outcome = lab.stops("exited with 1", rollout_rollback=True)
    assert (outcome["rollback"], lab.canary.versions()) == ("rolled back, except for the firmware", (OLD[0], NEW[1]))
    assert lab.canary.history() == [*INSTALLED, f"install driver {OLD[0]}", "reboot"]

    lab.canary.die_at_next_reboot()
    lab.stops("Timed out waiting", driver_reboot_timeout=3)
    failed(lab.roll(rollout_max_unavailable=2), "Roll STOPPED", "it has not come back from an earlier roll")
    assert (lab.later.fingerprint(), list(lab.cluster.cordoned())) == (lab.untouched, ["n01"])


# The controller dies as it prints each of these. Each later run must get past the point where the last one died.
# Here the cluster or the host knows more than the journal. test_rollout_sequence.py resumes from each step of that.
DEATHS = (
    "Evict the pods",
    "installing Ascend-hdk-910b-npu-firmware",
    ": rebooting",
    "Label the Nodes",
    "Let the host run jobs",
    "End the claim to the lock",
)


def end_state(lab, host):
    files = [path for path in host.fingerprint() if path.startswith(("/etc/cdi", "/etc/npufleet", "/var/lib/"))]
    journal, node = json.loads(host.read(JOURNAL)), lab.cluster.nodes()[host.name]
    return (
        (host.versions(), host.history(), [(port["mtu"], bool(port["address"])) for port in host.ports().values()]),
        (sorted(files), host.read("/etc/cdi/huawei.com-npu.yaml")),
        (journal["step"], journal["state"], journal["before"]["versions"]),
        (node["spec"], node["metadata"]["labels"], node["metadata"]["annotations"]),
    )


def test_a_controller_killed_again_and_again_ends_where_an_unbroken_roll_does(lab):
    succeeded(lab.roll(npufleet_hosts="n02"))
    lab.canary.misbehave("installer", "slow", seconds=3)
    succeeded(lab.fleet.play("rollout_plan", *lab.arguments(), **lab.environment))
    arguments = lab.arguments(rollout_digest=lab.fleet.saved("rollout-plan")["digest"])
    for text in DEATHS:
        was_killed = lab.fleet.play_until(text, "rollout", *arguments, **lab.environment)
        assert was_killed, (text, (lab.fleet.folder / "killed.log").read_text()[-6000:])
    succeeded(lab.fleet.play("rollout", *arguments, **lab.environment))
    assert end_state(lab, lab.canary) == end_state(lab, lab.later)
    assert lab.canary.history() == [*INSTALLED, "reboot"]
    assert not lab.fleet["head"].path("/var/lib/npufleet/rollout-lock.json").exists()
    observer.assert_limits_held(lab.fleet, lab.watch.changes, 1, {"n01": 1, "n02": 2})
