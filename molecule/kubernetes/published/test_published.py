from tests.integration.outputs import diffs, succeeded


def test_check_mode_predicts_the_labels_and_a_second_run_writes_nothing(fleet):
    cluster = fleet.cluster
    cluster.define("topology.volcano.sh", "v1alpha1", "hypernodes", "HyperNode")
    cluster.define("kueue.x-k8s.io", "v1beta2", "topologies", "Topology")
    cluster.set_labels("a2-01", {"accelerator": "huawei-Ascend910"})
    trees, nodes = [host.fingerprint() for host in fleet], cluster.nodes()
    predicted = succeeded(fleet.play("publish", "--check", "--diff"))
    assert (cluster.nodes(), cluster.writes()) == (nodes, [])

    assert diffs(succeeded(fleet.play("publish", "--diff"))) == diffs(predicted)
    labels = cluster.labels("a2-01")
    assert labels.pop("accelerator") == "huawei-Ascend910"
    assert "".join(f"+{key}={value}\n" for key, value in sorted(labels.items())) in predicted.stdout
    assert (labels["site.example/hcas"], labels["npufleet.io/gate"]) == ("1", "pass")
    assert labels["npufleet.io/tier-1"].startswith("spine-1-x")
    assert cluster.labels("a5-04")["npufleet.io/sub-domain"] == "a5-sp-1-rack-2"
    assert len(cluster.call("GET", "/apis/kueue.x-k8s.io/v1beta2/topologies")["items"]) == 2
    assert cluster.writes() != []

    assert "Labels: 0 Nodes changed, 4 unchanged" in succeeded(fleet.play("publish")).stdout
    assert (cluster.writes(), [host.fingerprint() for host in fleet]) == ([], trees)
