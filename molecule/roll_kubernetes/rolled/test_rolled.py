import json

from tests.integration.outputs import recap, states, succeeded
from tests.lab import observer, packages
from tests.lab.programs import BUNDLED_COLLECTIONS

DOMAINS = {"a2-02": 0, "a3-03": 1, "a3-04": 1, "a3-05": 1, "a5-06": 2}
FOREIGN = "a2-02"


def test_three_generations_roll_within_the_budgets_and_a_second_roll_does_nothing(fleet):
    cluster = fleet.cluster
    cluster.cordon(FOREIGN)
    cluster.run_pods()
    cluster.deploy("serving", replicas=3, min_available=2, nodes=["a3-03", "a3-04", "a3-05", "a5-06"])
    first_pods, watch = cluster.pods(), observer.NodeWatch(cluster)
    targets = {product: packages.newer(fleet.folder, product) for product in packages.NEWER}
    targets["A5"]["settings"] = {"ranktable_quarantine": True, "node_labels_extra": {"site.example/fabric": "ub"}}

    def play(playbook, *arguments):
        path = f"{fleet.folder}/collections:{BUNDLED_COLLECTIONS}"
        given = ("-e", json.dumps({"rollout_targets": targets}), *arguments)
        return succeeded(fleet.play(playbook, *given, ANSIBLE_COLLECTIONS_PATH=path))

    assert (set(recap(play("rollout_plan")).values()), cluster.writes()) == ({0}, [])
    plan = fleet.saved("rollout-plan")
    waves = [["a5-06"], ["a3-03"], ["a3-04", "a3-05"], ["a2-02"]]
    assert [wave["hosts"] for wave in plan["waves"]] == waves
    approval = ("-e", f"rollout_digest={plan['digest']}")
    play("rollout", *approval)

    assert set(states(fleet).values()) == {"done"}
    assert observer.assert_limits_held(fleet, watch.changes, 3, DOMAINS, [FOREIGN]) == 3
    with_pods = [line.split() for line in (cluster.folder / "pods.log").read_text().splitlines()]
    assert min(len(nodes) for when, *nodes in with_pods if float(when) > watch.changes[1][0]) == 2
    assert (cluster.cordoned(), set(first_pods) & set(cluster.pods())) == ({FOREIGN: None}, set())
    for host in fleet:
        driver, firmware = packages.NEWER[host.description["product"]]
        assert host.history() == [f"install firmware {firmware}", f"install driver {driver}", "reboot"]
        assert (host.versions(), cluster.labels(host.name)["npufleet.io/driver-version"]) == (
            (driver, firmware),
            driver,
        )
        for moment, _ in host.events():
            assert host.name not in [nodes for when, *nodes in with_pods if float(when) <= moment][-1]
    assert cluster.labels("a5-06")["site.example/fabric"] == "ub"
    assert not fleet["a5-06"].path("/etc/hccl_rootinfo.json").exists()

    cluster.writes()
    before = [host.fingerprint() for host in fleet]
    assert set(recap(play("rollout", *approval)).values()) == {0}
    assert ([host.fingerprint() for host in fleet], cluster.writes()) == (before, [])
