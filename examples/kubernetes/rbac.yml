---
# Bind each role that you need to the user or service account of your kubeconfig.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: npufleet-labels
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: npufleet-topology
rules:
  - {apiGroups: [topology.volcano.sh], resources: [hypernodes], verbs: [list, create, patch, delete]}
  - {apiGroups: [kueue.x-k8s.io], resources: [topologies], verbs: [list, create, patch, delete]}
  - {apiGroups: [kueue.x-k8s.io], resources: [resourceflavors], verbs: [list]}
---
# Beside npufleet-labels, for the drain of a roll.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: npufleet-drain
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  # Only to learn when a Job must end.
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  # Only for rollout_stop_daemonsets.
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list]}
---
# For diagnose_job. It needs no right on the kind of the workload.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: npufleet-diagnose
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list]}
