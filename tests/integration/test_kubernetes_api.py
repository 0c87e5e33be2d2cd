"""Labelling against a real API server, and against one that misbehaves."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from plugins.plugin_utils._fleet.identity import Identity
from plugins.plugin_utils._kubernetes.api import Api, ApiError, credentials
from plugins.plugin_utils._labels.fleet import label_nodes
from plugins.plugin_utils._labels.values import Wanted
from tests.graphs import settings_of
from tests.lab.cluster import NODES, Cluster
from tests.lab.proxy import GONE, proxy

NAMES = [f"n{number:03}" for number in range(520)]
FOREIGN_TAINT = {"key": "site/repair", "effect": "NoSchedule"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("lab") / "kubernetes")
    try:
        started.start()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(started.add_node, NAMES))
        yield started
    finally:
        started.stop()


def label(cluster, names, labels, host=None, user="operator", failing=(), **variables):
    environment = {"K8S_AUTH_HOST": host, "K8S_AUTH_API_KEY": cluster.token(user)} if host else {}
    api = Api(credentials(settings_of(), environment or {"K8S_AUTH_KUBECONFIG": str(cluster.kubeconfig(user))}))
    wanted = {name: Wanted({"hardware": labels}, frozenset(), name not in failing) for name in names}
    return label_nodes(api, [Identity(name, (name,)) for name in names], wanted, settings_of(**variables))


@pytest.mark.parametrize("status", [410, 429, 503])
def test_a_busy_server_and_an_expired_page_end_well(cluster, status):
    spoiled = set()

    def spoil(method, path):
        if method not in spoiled and ("continue=e" in path or (method == "PATCH" and status != 410)):
            spoiled.add(method)
            return status
        return None

    with proxy(cluster, spoil) as address:
        result = label(cluster, ["n000", "n519"], {"a/b": str(status)}, address)
    assert (result["changed_nodes"], "GET" in spoiled) == (["n000", "n519"], True)
    assert cluster.labels("n519") == {"a/b": str(status)}


def test_a_user_without_the_role_is_told_so(cluster):
    with pytest.raises(ApiError, match=r"refused GET /api/v1/nodes with 403: .*cannot list") as refusal:
        label(cluster, ["n001"], {"a/b": "c"}, user="stranger")
    assert cluster.token("stranger") not in str(refusal.value)


@pytest.mark.parametrize(("failure", "cause"), [(GONE, "did not answer PATCH"), (403, "with 403"), (429, "with 429")])
def test_a_server_that_stops_taking_writes_ends_the_run_and_the_next_one_does_the_rest(cluster, failure, cause):
    names, labels, writes = NAMES[100:200], {"a/b": str(failure)}, itertools.count()
    with proxy(cluster, lambda method, _: failure if method == "PATCH" and next(writes) >= 10 else None) as address:
        result = label(cluster, names, labels, address)
    assert result["msg"].startswith("10 of 100 Nodes written; another run does the rest\n")
    assert (cause in result["msg"], next(writes) < 90) == (True, True)
    assert len(label(cluster, names, labels)["changed_nodes"]) == 90


def test_a_node_that_is_deleted_meanwhile_is_not_created(cluster):
    cluster.add_node("brief")

    def delete(method, _path):
        if method == "PATCH":
            cluster.call("DELETE", f"{NODES}/brief")

    with proxy(cluster, delete) as address:
        assert "with 409" in label(cluster, ["brief"], {"a/b": "c"}, address)["msg"]
    assert "brief" not in cluster.nodes()


def test_another_owners_label_is_reported_and_taken_only_by_force(cluster):
    cluster.set_labels("n002", {"a/b": "theirs", "a/same": "x"})
    labels = {"a/b": "ours", "a/c": "ours", "a/same": "x"}
    assert "n002: admin has set a/b=theirs, not ours" in label(cluster, ["n002"], labels)["msg"]
    assert cluster.labels("n002") == {**labels, "a/b": "theirs"}
    assert "failed" not in label(cluster, ["n002"], labels, node_labels_force=True)
    assert cluster.labels("n002") == labels
    label(cluster, ["n002"], {})
    assert cluster.labels("n002") == {"a/same": "x"}


def test_taints_are_capped_and_leave_others_alone(cluster):
    def taints():
        return {name: node["spec"]["taints"] for name, node in cluster.nodes().items() if node["spec"].get("taints")}

    names, ours = NAMES[300:320], {"key": "npufleet.io/gate-failed", "effect": "NoSchedule"}
    cluster.call("PATCH", f"{NODES}/n300", {"spec": {"taints": [FOREIGN_TAINT]}})
    assert "allows 2, so no taint" in label(cluster, names, {}, failing=names[:3], node_labels_taint=True)["msg"]
    assert taints() == {"n300": [FOREIGN_TAINT]}
    label(cluster, names, {}, failing=names[:2], node_labels_taint=True)
    assert taints() == {"n300": [FOREIGN_TAINT, ours], "n301": [ours]}
    label(cluster, names, {}, node_labels_taint=True)
    assert taints() == {"n300": [FOREIGN_TAINT]}


def test_a_broken_kubeconfig_is_named_and_not_quoted(tmp_path):
    (tmp_path / "config").write_text("users: [{token: hunter2\n")
    with pytest.raises(ApiError, match=r"cannot use .*config \(\w+\); set npufleet_kubeconfig"):
        Api({"kubeconfig": str(tmp_path / "config")})
