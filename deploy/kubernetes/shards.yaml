apiVersion: v1
kind: Service
metadata:
  name: hitmap-shard
spec:
  # Clients choose a shard themselves, and reach it as hitmap-shard-N.hitmap-shard.hitmap.svc.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: hitmap-shard
  ports:
    - {name: profiles, port: 7470}
    - {name: metrics, port: 9470}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hitmap-shard
spec:
  serviceName: hitmap-shard
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: hitmap-shard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hitmap-shard
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: hitmap-shard
      containers:
        - name: shard
          image: hitmap
          # This keeps every recording. Add --retain, 30d before the volume fills.
          args: [aggregate, --cluster, /etc/hitmap/$(POD_NAME).conf, --data, /var/lib/hitmap/shard, --metrics, ":9470"]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: profiles, containerPort: 7470}
            - {name: metrics, containerPort: 9470}
          # Not /healthz: a shard that is repairing its store, which can take hours, must be left to it.
          startupProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 5
            failureThreshold: 4320
          readinessProbe:
            httpGet: {path: /metrics, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            # Room for two queries and an upload at the shard's own limits. Beyond those it refuses
            # the call, which is better than being killed with every other call.
            limits: {memory: 24Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/hitmap}
            - {name: keys, mountPath: /etc/hitmap, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: keys
          secret: {secretName: hitmap-shard, defaultMode: 0440}
        - name: scratch
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
