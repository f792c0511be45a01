apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: hitmap-nightly
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: hitmap-nightly
spec:
  schedule: "30 1 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A run that missed a shard exits with 3, and is tried again: running twice is safe.
      backoffLimit: 2
      activeDeadlineSeconds: 7200
      template:
        metadata:
          labels:
            app.kubernetes.io/name: hitmap-nightly
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            fsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: nightly
              image: hitmap
              args: [nightly, --cluster, /etc/hitmap/reporter.conf, --out, /var/lib/hitmap/nightly]
              resources:
                requests: {cpu: 500m, memory: 1Gi}
                limits: {memory: 4Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: pages, mountPath: /var/lib/hitmap}
                - {name: keys, mountPath: /etc/hitmap, readOnly: true}
                - {name: scratch, mountPath: /tmp}
          volumes:
            - name: pages
              persistentVolumeClaim: {claimName: hitmap-nightly}
            - name: keys
              secret: {secretName: hitmap-reporter, defaultMode: 0440}
            - name: scratch
              emptyDir: {}
