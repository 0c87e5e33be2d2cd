---
# For the detector's own DaemonSet, whose container is privileged. See docs/node_check_schedulers.md.
spec:
  template:
    spec:
      # The container has no Python, so the monitor enters the host through its process 1.
      hostPID: true
      containers:
        - name: node-problem-detector
          # The check counts against these limits. It cannot end in time with the usual 10m and 80Mi.
          resources:
            limits: {cpu: "1", memory: 512Mi}
