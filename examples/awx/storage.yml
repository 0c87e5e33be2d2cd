---
# For AWX on Kubernetes: a volume for the reports and the gate's history, and a web server for the reports.
# Apply it in AWX's namespace. The server does not start until you have made its login, as docs/tower.md says.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: npufleet
    spec:
      # Jobs run on any node.
      accessModes: [ReadWriteMany]
      resources:
        requests: {storage: 20Gi}

  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: npufleet-reports
    spec:
      selector:
        matchLabels: {app: npufleet-reports}
      template:
        metadata:
          labels: {app: npufleet-reports}
        spec:
          automountServiceAccountToken: false
          # The user of the jobs, who owns their files.
          securityContext: {runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
          initContainers:
            - name: prepare
              image: busybox:1.37
              command: [mkdir, -p, /volume/reports]
              volumeMounts: [{name: npufleet, mountPath: /volume}]
          containers:
            - name: serve
              image: busybox:1.37
              # Another user cannot read the support bundles.
              securityContext: {runAsUser: 65534}
              command:
                - sh
                - -ec
                # Without a line for the path /, httpd would ask for no login.
                - |
                  grep -q '^/:[^:#]\+:[$]6[$]' /login/httpd.conf || { echo The secret has no valid login; exit 1; }
                  exec httpd -f -p 8080 -c /login/httpd.conf -h /reports
              volumeMounts:
                - {name: npufleet, mountPath: /reports, subPath: reports, readOnly: true}
                - {name: login, mountPath: /login}
            # The gate prunes its history itself.
            - name: prune
              image: busybox:1.37
              command:
                - sh
                - -c
                - while sleep 3600; do find /volume/reports -mindepth 1 -maxdepth 1 -mtime +30 -exec rm -r {} +; done
              volumeMounts: [{name: npufleet, mountPath: /volume}]
          volumes:
            - {name: npufleet, persistentVolumeClaim: {claimName: npufleet}}
            - {name: login, secret: {secretName: npufleet-reports}}

  - apiVersion: v1
    kind: Service
    metadata:
      name: npufleet-reports
    spec:
      selector: {app: npufleet-reports}
      ports: [{port: 8080}]
