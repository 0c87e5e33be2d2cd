"""Labels and topology objects against a real API server, and against one that misbehaves."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from kubernetes import config

from plugins.module_utils._host.errors import Refusal
from plugins.plugin_utils._diagnosis.workload import workload_job
from plugins.plugin_utils._fleet.identity import Identity
from plugins.plugin_utils._kubernetes.api import Api, ApiError, credentials, names_a_cluster
from plugins.plugin_utils._labels.fleet import label_nodes
from plugins.plugin_utils._labels.keys import label_keys
from plugins.plugin_utils._labels.values import Wanted
from plugins.plugin_utils._topology import resources
from plugins.plugin_utils._topology.cluster import install
from plugins.plugin_utils._topology.graph import Graph, Place
from tests.graphs import settings_of
from tests.lab.cluster import NODES, PODS, Cluster
from tests.lab.daemon import wait_for
from tests.lab.proxy import GONE, proxy
from tests.sequence import Sequence

NAMES = [f"n{number:03}" for number in range(520)]
FOREIGN_TAINT = {"key": "site/repair", "effect": "NoSchedule"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("lab") / "kubernetes")
    try:
        started.start(roles=["npufleet-labels", "npufleet-topology", "npufleet-diagnose"])
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(started.add_node, NAMES))
        yield started
    finally:
        started.stop()


def label(cluster, names, labels, host=None, user="operator", failing=(), **variables):
    environment = {"K8S_AUTH_HOST": host, "K8S_AUTH_API_KEY": cluster.token(user)} if host else {}
    api = Api(credentials(settings_of(), environment or {"K8S_AUTH_KUBECONFIG": str(cluster.kubeconfig(user))}))
    wanted = {name: Wanted({"hardware": labels}, frozenset(), name not in failing) for name in names}
    settings = settings_of(**variables)
    return label_nodes(
        api, [Identity(name, (name,)) for name in names], wanted, settings, dict.fromkeys(names, settings)
    )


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


@pytest.mark.parametrize("wrong", [{"host": "https://me:hunter2@127.0.0.1:port"}, {"proxy": "hunter2://127.0.0.1"}])
def test_an_address_that_is_no_url_is_named_and_not_quoted(wrong):
    with pytest.raises(ApiError, match="is not a URL; check the kubeconfig") as refusal:
        Api({"host": "https://127.0.0.1", "api_key": "a", **wrong})
    assert "hunter2" not in str(refusal.value)


def test_a_broken_kubeconfig_is_named_and_not_quoted(tmp_path):
    (tmp_path / "config").write_text("users: [{token: hunter2\n")
    with pytest.raises(ApiError, match=r"cannot use .*config \(\w+\); set npufleet_kubeconfig"):
        Api({"kubeconfig": str(tmp_path / "config")})


@pytest.fixture
def pod(monkeypatch, tmp_path):
    """A pod without a token. Returns its home folder."""

    def no_token(_settings):
        raise config.ConfigException("Service token file does not exist.")

    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(config, "load_incluster_config", no_token)
    return tmp_path


def test_a_pod_uses_a_kubeconfig_before_its_own_account(cluster, pod):
    def first_node(**environment):
        return Api(credentials(settings_of(), environment)).get(f"{NODES}/n000")["metadata"]["name"]

    operator, stranger = str(cluster.kubeconfig()), str(cluster.kubeconfig("stranger"))
    assert first_node(KUBECONFIG=operator) == first_node(KUBECONFIG=f"{pod}/absent:{operator}") == "n000"
    assert first_node(KUBECONFIG=stranger, K8S_AUTH_KUBECONFIG=operator) == "n000"
    assert not names_a_cluster(credentials(settings_of(), {"KUBECONFIG": operator}))
    with pytest.raises(ApiError, match=f"cannot use {pod}/absent"):
        first_node(KUBECONFIG=f"{pod}/absent")
    with pytest.raises(ApiError, match=r"cannot use the service account of this pod \(Service token"):
        first_node(KUBECONFIG="")
    (pod / ".kube").mkdir()
    (pod / ".kube/config").symlink_to(operator)
    assert first_node() == "n000"


KUEUE = "kueue.x-k8s.io"


def operator(cluster, dry_run=False):
    return Api({"kubeconfig": str(cluster.kubeconfig())}, dry_run)


def topologies(*tiers):
    graph = Graph({"n000": Place("n000", "n000", list(tiers), "pod")})
    return resources.kueue_topologies(graph, label_keys(settings_of()))


@pytest.fixture
def kueue(cluster):
    """Defines Kueue's resources, and returns the paths of its Topologies and flavors."""
    defined = []

    def define(version, flavors_version, **options):
        cluster.define(KUEUE, version, "topologies", "Topology", **options)
        cluster.define(KUEUE, flavors_version, "resourceflavors", "ResourceFlavor")
        defined.extend([(version, "topologies"), (flavors_version, "resourceflavors")])
        return [f"/apis/{KUEUE}/{own}/{plural}" for own, plural in defined]

    yield define
    for version, plural in defined:
        cluster.undefine(KUEUE, version, plural)


def use_fabric(cluster, flavors):
    flavor = {"kind": "ResourceFlavor", "metadata": {"name": "npus"}, "spec": {"topologyName": "npufleet-fabric"}}
    cluster.call("POST", flavors, {"apiVersion": "/".join(flavors.split("/")[2:4]), **flavor})


@pytest.mark.parametrize("versions", [("v1alpha1", "v1beta1"), ("v1beta1", "v1beta1")], ids=["0.13", "0.14"])
def test_a_topology_with_new_levels_is_made_anew_unless_it_is_in_use(cluster, kueue, versions):
    path, flavors = kueue(*versions)
    fabric, deeper = f"{path}/npufleet-fabric", topologies("leaf", "spine")
    assert len(install(operator(cluster), "kueue", topologies("leaf"))) == 2
    before = cluster.call("PATCH", fabric, {"metadata": {"finalizers": [f"{KUEUE}/resource-in-use"]}})

    use_fabric(cluster, flavors)
    with pytest.raises(Refusal, match=r"levels of the Topology npufleet-fabric .* ResourceFlavor npus uses it"):
        install(operator(cluster), "kueue", deeper)
    cluster.call("DELETE", f"{flavors}/npus")
    predicted = install(operator(cluster, dry_run=True), "kueue", deeper)
    assert cluster.call("GET", fabric) == before

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(install, operator(cluster), "kueue", deeper)
        wait_for(lambda: running.done() or "deletionTimestamp" in cluster.call("GET", fabric)["metadata"])
        cluster.call("PATCH", fabric, {"metadata": {"finalizers": None}})
    assert (running.result(), len(predicted)) == (predicted, 1)
    assert cluster.call("GET", fabric)["spec"] == deeper[0]["spec"]
    assert install(operator(cluster), "kueue", deeper) == []


def test_a_kueue_that_lets_levels_change_keeps_its_topology_in_use(cluster, kueue):
    path, flavors = kueue("v1beta2", "v1beta2", has_fixed_levels=False)
    install(operator(cluster), "kueue", topologies("leaf"))
    use_fabric(cluster, flavors)
    install(operator(cluster), "kueue", topologies("leaf", "spine"))
    assert cluster.call("GET", f"{path}/npufleet-fabric")["metadata"]["generation"] == 2

    backwards = topologies("leaf")
    backwards[0]["spec"]["levels"].reverse()
    with pytest.raises(ApiError, match=r"422.*must be the last level"):
        install(operator(cluster), "kueue", backwards)

    cluster.call("PATCH", f"{path}/npufleet-fabric", {"metadata": {"finalizers": [f"{KUEUE}/resource-in-use"]}})
    assert [len(install(operator(cluster), "kueue", [])) for _run in range(2)] == [2, 0]
    cluster.call("PATCH", f"{path}/npufleet-fabric", {"metadata": {"finalizers": None}})


def test_hypernodes_need_volcano_and_fit_its_schema(cluster):
    places = [Place("n000", "n000", ["S-00FF", "Spine 1"], "a", "a/1"), Place("n001", "n001", ["S-00FF", "Spine 1"])]
    wanted = resources.hypernodes(Graph({place.name: place for place in places}))
    with pytest.raises(Refusal, match=r"serves no hypernodes in topology\.volcano\.sh/v1alpha1; install"):
        install(operator(cluster), "volcano", wanted)
    cluster.define("topology.volcano.sh", "v1alpha1", "hypernodes", "HyperNode")
    assert [len(install(operator(cluster), "volcano", wanted)) for _run in range(2)] == [5, 0]
    wanted[0]["spec"]["members"][0]["selector"]["exactMatch"]["name"] = "N000"
    with pytest.raises(ApiError, match="422"):
        install(operator(cluster), "volcano", wanted)


def add_pod(cluster, name, node, owner=None, labels=None, container=None, volumes=()):
    kind, __, owner_name = (owner or "").partition("/")
    owners = [{"apiVersion": "example.org/v1", "kind": kind, "name": owner_name, "uid": owner_name}] if owner else []
    spec = {"nodeName": node, "containers": [{"name": "main", "image": "lab", **(container or {})}], "volumes": volumes}
    metadata = {"name": name, "labels": labels, "ownerReferences": owners}
    return cluster.call("POST", PODS, {"metadata": metadata, "spec": spec})["metadata"]["uid"]


def test_a_workload_of_each_kind_gives_its_own_pods(cluster):
    pods = {
        "alone": [(None, {})],
        "batch": [("Job/batch", {})],
        "set": [("Job/set-workers-0", {"jobset.sigs.k8s.io/jobset-name": "set"})],
        "serve": [
            (f"StatefulSet/{own}", {"leaderworkerset.sigs.k8s.io/name": "serve"}) for own in ("serve", "serve-0")
        ],
        "train": [("AscendJob/train", {}), (None, {"training.kubeflow.org/job-name": "train"})],
        "ray": [("RayCluster/ray-raycluster-x7k2p", {}), ("RayCluster/ray-5bq9z", {})],
        "ray-large": [("RayCluster/ray-large", {})],
        "web": [("ReplicaSet/web-5d8f7c6b9", {})],
    }
    uids = {
        name: [
            add_pod(cluster, f"{name}-{number}" if any(pod) else name, "n001", *pod) for number, pod in enumerate(own)
        ]
        for name, own in pods.items()
    }
    add_pod(cluster, "batch-pending", None, "Job/batch")
    listed = operator(cluster).items(PODS)
    assert {name: workload_job("default", name, listed).ids for name in pods} == uids
    with pytest.raises(Refusal, match="no node has a pod of trian in the namespace default"):
        workload_job("default", "trian", listed)


def test_diagnose_asks_the_nodes_of_a_workload_for_its_logs(cluster, tmp_path):
    variables = [
        {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        {"name": "ASCEND_PROCESS_LOG_PATH", "value": "/job/logs/$(POD)/$(UNKNOWN)"},
    ]
    mounts = [{"name": "scratch", "mountPath": "/job"}, {"name": "host", "mountPath": "/job/logs/", "subPath": "llm"}]
    volumes = [{"name": "scratch", "emptyDir": {}}, {"name": "host", "hostPath": {"path": "/data"}}]
    uids = [
        add_pod(cluster, f"llm-{number}", node, "PyTorchJob/llm", {}, {"env": variables, "volumeMounts": own}, volumes)
        for number, (node, own) in enumerate((("n002", mounts), ("n003", mounts[:1]), ("n004", [])))
    ]
    ended = {"name": "main", "state": {"terminated": {"exitCode": 1, "finishedAt": "2026-01-01T01:00:00Z"}}}
    for number in range(3):
        status = {"phase": "Failed", "startTime": "2026-01-01T00:00:00Z", "containerStatuses": [ended]}
        cluster.call("PATCH", f"{PODS}/llm-{number}/status", {"status": {**status, "hostIP": f"192.0.2.{number}"}})
    asked, site = {}, Sequence({"first": {"npufleet_node_name": "n002"}, "192.0.2.1": {}, "n005": {}})

    def module(host, _name, arguments):
        asked[host] = (arguments["extra_logs"], arguments["job"], arguments["since"])
        raise Refusal("it has no Python")

    site.module = module
    access = {"npufleet_kubeconfig": str(cluster.kubeconfig()), "npufleet_report_dir": str(tmp_path)}
    failure = site.playbook("diagnose", diagnose_job="default/llm", **access)["first"]
    assert asked == {
        "first": ([f"/var/log/pods/default_llm-0_{uids[0]}", "/data/llm/llm-0/*"], uids, 1767225600),
        "192.0.2.1": ([f"/var/log/pods/default_llm-1_{uids[1]}"], uids, 1767225600),
    }
    assert "\nn004: no single host" in failure
    late = site.playbook("diagnose", diagnose_job="default/llm", diagnose_since="2026-01-01T02:00Z", **access)
    assert "after the end of the job" in late["first"]
