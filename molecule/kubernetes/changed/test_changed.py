from tests.integration.outputs import succeeded
from tests.lab import faults


def hypernodes(cluster):
    found = cluster.call("GET", "/apis/topology.volcano.sh/v1alpha1/hypernodes")["items"]
    return {item["metadata"]["name"] for item in found}


def test_labels_follow_the_fleet_but_never_a_partial_view(fleet):
    cluster, whole = fleet.cluster, (fleet.folder / "npufleet-report/topology.json").read_text()
    for name, pod in (("a3-02", 5), ("a3-03", 0xFFFFFFFF)):
        with fleet[name].changing() as state:
            for chip in state["chips"]:
                chip["pod"]["id"] = pod
    faults.plant(fleet["a3-02"], {"alarm": 0})
    outside = cluster.labels("a3-03")

    limited = fleet.play("publish", "--limit", "a3-02")
    assert "The topology was not installed, because this run lacks 3 hosts" in limited.stdout
    assert (limited.returncode, cluster.labels("a3-03")) == (2, outside)
    assert [cluster.labels("a3-02")[f"npufleet.io/{key}"] for key in ("gate", "domain")] == ["fail", "a3-sp-4"]
    assert (fleet.folder / "npufleet-report/topology.json").read_text() == whole
    assert "domain-a3-sp-4" in hypernodes(cluster)

    succeeded(fleet.play("publish", "-e", "node_labels_taint=true"))
    assert [cluster.labels(name).get("npufleet.io/domain") for name in ("a3-02", "a3-03")] == ["a3-sp-5", None]
    assert [name for name, node in cluster.nodes().items() if node["spec"].get("taints")] == ["a3-02"]
    assert cluster.labels("a2-01")["accelerator"] == "huawei-Ascend910"
    assert {"domain-a3-sp-4", "domain-a3-sp-5"} & hypernodes(cluster) == {"domain-a3-sp-5"}


def test_only_a_run_that_checked_the_alarm_lifts_its_taint_and_an_unseen_host_loses_its_pass(fleet):
    def states():
        return [
            (labels.get("npufleet.io/gate"), notes.get("npufleet.io/blocked-by"), bool(node["spec"].get("taints")))
            for node in map(fleet.cluster.nodes().get, ("a3-02", "a3-03"))
            for labels, notes in [(node["metadata"]["labels"], node["metadata"].get("annotations", {}))]
        ]

    options = ("-e", "node_labels_taint=true node_labels_max_tainted=2", "-e", '{"topology_install": []}')
    root = fleet["a3-03"].root
    away = root.rename(root.with_name("away"))
    narrowed = succeeded(fleet.play("publish", *options, "-e", "gate_rules=cable-peers,link-down"))
    assert "a3-02: still blocked by npu-health" in narrowed.stdout
    assert states() == [("fail", "npu-health", True), ("fail", "full-gate,host-unprobed", True)]
    assert fleet.cluster.labels("a3-03")["npufleet.io/generation"] == "A3"

    away.rename(root)
    waiver = '{"gate_waivers": [{"rule": "npu-health", "reason": "known", "expires": "2999-01-01"}]}'
    closing = "gate_close=a3-02/npu-health gate_close_reason=accepted"
    succeeded(fleet.play("publish", *options, "-e", waiver, "-e", closing))
    assert states() == [("pass", None, False)] * 2


def test_an_incomplete_accelerator_is_refused_before_any_call(fleet):
    fleet.cluster.requests()
    result = fleet.play("publish", "-e", '{"topology_provider": "dra", "topology_accelerator": {"source": "none"}}')
    assert (result.returncode, fleet.cluster.requests()) == (2, [])
    assert "the provider dra needs" in result.stdout
