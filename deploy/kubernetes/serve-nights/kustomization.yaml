# Lets the server show the nightly reports. Their volume can be on one node only, so the nightly job
# then runs beside the server, and waits while there is none.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: hitmap-serve}
    patch: |
      - {op: add, path: /spec/strategy, value: {type: Recreate}}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --nightly=/var/lib/hitmap/nightly}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: pages, mountPath: /var/lib/hitmap, readOnly: true}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: pages, persistentVolumeClaim: {claimName: hitmap-nightly}}
  - target: {kind: CronJob, name: hitmap-nightly}
    patch: |
      - op: add
        path: /spec/jobTemplate/spec/template/spec/affinity
        value:
          podAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector: {matchLabels: {app.kubernetes.io/name: hitmap-serve}}
