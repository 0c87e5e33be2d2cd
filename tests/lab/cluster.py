"""A real kube-apiserver and etcd on loopback. The collection's user has only the roles in examples/kubernetes."""

import json
import secrets
import socket
import ssl
import sys
import urllib.error
import urllib.request
from functools import cached_property
from pathlib import Path

import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from .custom_resources import schema_of
from .daemon import Daemon, stop_all, wait_for
from .programs import KUBERNETES

_PROJECT = Path(__file__).resolve().parents[2]
_RBAC = "/apis/rbac.authorization.k8s.io/v1"
_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
NODES, PODS = "/api/v1/nodes", "/api/v1/namespaces/default/pods"
_USERS = {"admin": "system:masters", "operator": "operators", "stranger": "strangers"}


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


class Cluster:
    def __init__(self, folder):
        self.folder = Path(folder).absolute()
        self.certificate = self.folder / "certs/apiserver.crt"

    def kubeconfig(self, user="operator"):
        return self.folder / f"{user}.kubeconfig"

    @cached_property
    def url(self):
        return yaml.safe_load(self.kubeconfig().read_text())["clusters"][0]["cluster"]["server"]

    def token(self, user):
        return (self.folder / f"{user}.token").read_text()

    @cached_property
    def tls(self):
        return ssl.create_default_context(cafile=self.certificate)

    def _write_credentials(self, port):
        key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        (self.folder / "accounts.key").write_bytes(key)
        server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(self.certificate)}
        for user in _USERS:
            (self.folder / f"{user}.token").write_text(secrets.token_hex(16))
            config = {
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": "lab",
                "clusters": [{"name": "lab", "cluster": server}],
                "users": [{"name": user, "user": {"token": self.token(user)}}],
                "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": user}}],
            }
            self.kubeconfig(user).write_text(yaml.safe_dump(config))
        rows = (f"{self.token(user)},{user},{user},{group}\n" for user, group in _USERS.items())
        (self.folder / "tokens.csv").write_text("".join(rows))

    def start(self, nodes=(), roles=("npufleet-labels",)):
        folder = self.folder
        folder.mkdir(parents=True)
        port, client_port, peer_port = free_ports(3)
        self._write_credentials(port)
        audited = {"level": "Metadata", "users": ["operator"], "omitStages": ["RequestReceived"]}
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [audited]}
        (folder / "audit.yml").write_text(yaml.safe_dump(policy))
        etcd = f"http://127.0.0.1:{client_port}"
        Daemon(folder, "etcd").start(
            KUBERNETES / "bin/etcd",
            *(f"--data-dir={folder}/etcd", "--unsafe-no-fsync", f"--listen-peer-urls=http://127.0.0.1:{peer_port}"),
            *(f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"),
        )
        Daemon(folder, "apiserver").start(
            KUBERNETES / "bin/kube-apiserver",
            *(f"--etcd-servers={etcd}", f"--cert-dir={folder}/certs", f"--secure-port={port}"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            *(f"--token-auth-file={folder}/tokens.csv", "--authorization-mode=RBAC"),
            *(f"--service-account-{use}-file={folder}/accounts.key" for use in ("key", "signing-key")),
            *("--service-account-issuer=lab", "--service-cluster-ip-range=10.96.0.0/24"),
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            *(f"--audit-policy-file={folder}/audit.yml", f"--audit-log-path={folder}/audit.json"),
            is_ready=self._is_ready,
        )
        for role in yaml.safe_load_all((_PROJECT / "examples/kubernetes/rbac.yml").read_text()):
            self.call("POST", f"{_RBAC}/clusterroles", role)
        for role in roles:
            binding = {
                "metadata": {"name": role},
                "roleRef": {"kind": "ClusterRole", "name": role},
                "subjects": [{"kind": "User", "name": "operator"}],
            }
            self.call("POST", f"{_RBAC}/clusterrolebindings", binding)
        for name in nodes:
            self.add_node(name)
        return self

    def _is_ready(self):
        try:
            return self.certificate.exists() and self.call("GET", "/api/v1/namespaces/default")
        except OSError:
            return False

    def stop(self):
        stop_all(self.folder)

    def call(self, method, path, body=None):
        with self.open(method, path, body) as answer:
            return json.load(answer)

    def open(self, method, path, body=None, timeout=60):
        """As the administrator. A PATCH is a merge patch."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token('admin')}", "Content-Type": kind, "User-Agent": "admin"}
        request = urllib.request.Request(self.url + path, body and json.dumps(body).encode(), headers, method=method)
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self.tls)
        )
        return opener.open(request, timeout=timeout)

    def add_node(self, name):
        """With an annotation, as a kubelet registers it. The server tracks no owners of an object without fields."""
        metadata = {"name": name, "annotations": {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}}
        status = {"capacity": {"pods": "20"}, "conditions": [{"type": "Ready", "status": "True"}]}
        self.call("POST", NODES, {"metadata": metadata, "status": status})

    def nodes(self):
        return {node["metadata"]["name"]: node for node in self.call("GET", NODES)["items"]}

    def labels(self, name):
        return self.call("GET", f"{NODES}/{name}")["metadata"].get("labels", {})

    def set_labels(self, name, labels):
        self.call("PATCH", f"{NODES}/{name}", {"metadata": {"labels": labels}})

    def requests(self):
        """What the server's audit log has of the collection's user since the last call, as verb and path."""
        lines = (self.folder / "audit.json").read_text().splitlines()
        seen = self.folder / "audit.seen"
        start = int(seen.read_text()) if seen.exists() else 0
        seen.write_text(str(len(lines)))
        return [(event["verb"], event["requestURI"]) for event in map(json.loads, lines[start:])]

    def writes(self):
        return [path for verb, path in self.requests() if verb not in ("get", "list") and "dryRun" not in path]

    def define(self, group, version, plural, kind, has_fixed_levels=True):
        """A cluster-wide resource of Volcano or Kueue."""
        schema = {"openAPIV3Schema": schema_of(kind, has_fixed_levels)}
        spec = {
            "group": group,
            "scope": "Cluster",
            "names": {"plural": plural, "kind": kind},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        }
        self.call("POST", _DEFINITIONS, {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})
        wait_for(lambda: plural in self._served(group, version))

    def undefine(self, group, version, plural):
        self.call("DELETE", f"{_DEFINITIONS}/{plural}.{group}")
        wait_for(lambda: not self.call("GET", f"{_DEFINITIONS}?fieldSelector=metadata.name={plural}.{group}")["items"])
        wait_for(lambda: plural not in self._served(group, version))

    def _served(self, group, version):
        try:
            return [resource["name"] for resource in self.call("GET", f"/apis/{group}/{version}")["resources"]]
        except urllib.error.HTTPError as error:
            error.close()
            if error.code != 404:
                raise
            return []

    def run_pods(self):
        """The real scheduler and controllers of replicas and budgets, and a stand-in for the kubelets."""
        common = (f"--kubeconfig={self.kubeconfig('admin')}", "--secure-port=0", "--leader-elect=false")
        Daemon(self.folder, "controllers").start(
            KUBERNETES / "bin/kube-controller-manager", *common, "--controllers=daemonset,disruption,replicaset"
        )
        Daemon(self.folder, "scheduler").start(KUBERNETES / "bin/kube-scheduler", *common)
        Daemon(self.folder, "kubelets").start(sys.executable, "-m", "tests.lab.kubelets", self.folder, cwd=_PROJECT)

    def deploy(self, name, replicas, min_available, nodes=None):
        """Pods that spread over the Nodes, or over some, under a disruption budget."""
        selector = {"matchLabels": {"app": name}}
        apart = {"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}
        spec = {
            "containers": [{"name": "main", "image": "lab"}],
            "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}},
            "nodeSelector": {name: "yes"},
        }
        for node in nodes or self.nodes():
            self.set_labels(node, {name: "yes", "kubernetes.io/hostname": node})
        template = {"metadata": {"labels": selector["matchLabels"]}, "spec": spec}
        replica_set = {"replicas": replicas, "selector": selector, "template": template}
        self.call(
            "POST", "/apis/apps/v1/namespaces/default/replicasets", {"metadata": {"name": name}, "spec": replica_set}
        )
        budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
        self.call(
            "POST", budgets, {"metadata": {"name": name}, "spec": {"selector": selector, "minAvailable": min_available}}
        )
        wait_for(lambda: self.call("GET", f"{budgets}/{name}")["status"]["currentHealthy"] == replicas)

    def run_everywhere(self, name, selector=None):
        """A DaemonSet with local data, as network plugins have. Returns its pods."""
        spec = {"containers": [{"name": "main", "image": "lab"}], "volumes": [{"name": "tmp", "emptyDir": {}}]}
        template = {"metadata": {"labels": {"app": name}}, "spec": {**spec, "nodeSelector": selector or {}}}
        daemon_set = {"selector": {"matchLabels": {"app": name}}, "template": template}
        path = "/apis/apps/v1/namespaces/default/daemonsets"
        self.call("POST", path, {"metadata": {"name": name}, "spec": daemon_set})
        wait_for(lambda: self.call("GET", f"{path}/{name}")["status"]["numberReady"] == len(self.nodes()))
        return {pod for pod in self.pods() if pod.startswith(name)}

    def pods(self):
        """The Node of each pod that has one."""
        pods = self.call("GET", PODS)["items"]
        return {pod["metadata"]["name"]: pod["spec"]["nodeName"] for pod in pods if "nodeName" in pod["spec"]}

    def cordon(self, name, is_cordoned=True):
        self.call("PATCH", f"{NODES}/{name}", {"spec": {"unschedulable": is_cordoned or None}})

    def cordoned(self):
        """Each such Node, with the reason that a roll has left on it."""
        nodes = (node for node in self.nodes().values() if node["spec"].get("unschedulable"))
        return {node["metadata"]["name"]: node["metadata"]["annotations"].get("npufleet.io/rollout") for node in nodes}
