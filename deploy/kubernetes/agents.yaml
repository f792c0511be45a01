apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hitmap-agent
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hitmap-agent
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hitmap-agent
    spec:
      # Binaries, the node's and other containers', are read through /proc/PID/root.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      containers:
        - name: agent
          image: hitmap
          args: [agent, --cluster, /etc/hitmap/collector.conf, --spool, /var/lib/hitmap/spool, --set-host, $(NODE_NAME)]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: DEBUGINFOD_CACHE_PATH, value: /tmp/debuginfod}
          resources:
            requests: {cpu: 20m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            # Only root is given the capabilities that a container adds.
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [PERFMON, SYS_PTRACE, DAC_READ_SEARCH, SYSLOG, IPC_LOCK]
            # CRI-O's default profile allows perf_event_open only with SYS_ADMIN, which gives far more.
            seccompProfile: {type: Unconfined}
            # The runtimes' default profile refuses the maps of the node's own processes.
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: spool, mountPath: /var/lib/hitmap/spool}
            - {name: keys, mountPath: /etc/hitmap, readOnly: true}
            - {name: scratch, mountPath: /tmp}
            # To name services. A container is otherwise shown only its own cgroup.
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
      volumes:
        # On the node, so that unsent profiles outlive the pod.
        - name: spool
          hostPath: {path: /var/lib/hitmap/spool, type: DirectoryOrCreate}
        - name: keys
          secret: {secretName: hitmap-collector, defaultMode: 0400}
        - name: scratch
          emptyDir: {}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        # Only the names of its folders are read.
        - name: pod-logs
          hostPath: {path: /var/log/pods, type: DirectoryOrCreate}
