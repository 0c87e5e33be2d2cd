"""Stands in for every kubelet of a cluster: a scheduled pod becomes ready, and a deleted one goes."""

import sys
import time
import urllib.error
from contextlib import suppress

from .cluster import PODS, Cluster

_READY = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}


def main(cluster):
    while True:
        for pod in cluster.call("GET", PODS)["items"]:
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
