"""Stands in for every kubelet of a cluster: a scheduled pod becomes ready, and a deleted one goes.

It logs the Nodes that have running pods.
"""

import sys
import time
import urllib.error
from contextlib import suppress

from .cluster import PODS, Cluster

_READY = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}


def main(cluster):
    seen = None
    while True:
        pods = cluster.call("GET", PODS)["items"]
        staying = (pod for pod in pods if "deletionTimestamp" not in pod["metadata"])
        is_up = {pod["spec"].get("nodeName") for pod in staying if pod["status"]["phase"] == "Running"}
        if is_up != seen:
            seen = is_up
            with (cluster.folder / "pods.log").open("a") as log:
                print(time.time(), *sorted(is_up), file=log)
        for pod in pods:
            path = f"{PODS}/{pod['metadata']['name']}"
            # The pod may have gone since the list.
            with suppress(urllib.error.HTTPError):
                if "deletionTimestamp" in pod["metadata"]:
                    cluster.call("DELETE", f"{path}?gracePeriodSeconds=0")
                elif "nodeName" in pod["spec"] and pod["status"]["phase"] == "Pending":
                    cluster.call("PATCH", f"{path}/status", _READY)
        time.sleep(0.5)


if __name__ == "__main__":
    main(Cluster(sys.argv[1]))
