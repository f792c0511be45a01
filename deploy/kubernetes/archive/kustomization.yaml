# Gives the shards an archive in S3. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - network-policy.yaml
patches:
  - target: {kind: StatefulSet, name: hitmap-shard}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --archive=$(HITMAP_ARCHIVE)
      - op: add
        path: /spec/template/spec/containers/0/envFrom
        value: [{secretRef: {name: hitmap-archive}}]
