"""The role node_labels against one kubernetes.core.k8s task for each host, on a real kube-apiserver."""

from tests.lab.programs import BUNDLED_COLLECTIONS

from . import fleets, table
from .running import START

_NODES, _SAMPLE = 1000, 48
_ROLE = {"ansible.builtin.import_role": {"name": "npufleet.ascend.node_labels", "tasks_from": "apply.yml"}}


def _task_for_each_host(kubeconfig, labels):
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "{{ inventory_hostname }}", "labels": labels}}
    return {"kubernetes.core.k8s": {"kubeconfig": str(kubeconfig), "state": "patched", "definition": node}}


def _compare(folder, controller, hosts):
    count, sample = len(hosts), min(_SAMPLE, len(hosts))
    fleet = fleets.listed_only(folder, count, ansible_python_interpreter=str(controller.python))
    cluster, libraries = fleet.cluster, controller.libraries()

    def play(*tasks, limit="all", **environment):
        access = ("-e", f"npufleet_kubeconfig={cluster.kubeconfig()}", "--limit", limit)
        environment["PYTHONPATH"] = libraries
        return controller.play(fleet, list(tasks), *access, collections=[BUNDLED_COLLECTIONS], **environment)[0]

    try:
        cluster.start(fleets.names(count))
        # Either way needs the facts, so they are in place before the clock starts.
        ours = play(START, _ROLE, **fleets.as_if_probed(folder, hosts))
        assert len(cluster.writes()) == count
        table.figure(controller, f"`node_labels`, {count} Nodes", ours)

        # Other values under other keys, so that every task has as much to write.
        labels = {f"other.{key}": value for key, value in cluster.labels(hosts[0].name).items()}
        task = _task_for_each_host(cluster.kubeconfig("admin"), labels)
        play(task, limit=hosts[-1].name)
        theirs = play(START, task, limit=f"all[0:{sample - 1}]")
        assert labels.items() <= cluster.labels(hosts[sample - 1].name).items()
        table.figure(controller, f"One `kubernetes.core.k8s` task each, {sample} Nodes", theirs)
        table.ratio(controller, "Faster for each Node (at least 10)", theirs * (count / sample) / ours)
    finally:
        cluster.stop()


def run(folder, controllers, scaled):
    (model,) = fleets.live(folder / "model", "A2", 1)
    hosts = list(fleets.copies(model, scaled(_NODES)))
    for controller in controllers:
        _compare(folder / controller.name, controller, hosts)
