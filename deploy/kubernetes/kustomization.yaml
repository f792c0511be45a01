# The keys are applied apart, from keys/. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hitmap
resources:
  - namespace.yaml
  - shards.yaml
  - agents.yaml
  - nightly.yaml
  - serve.yaml
  - network-policy.yaml
# components: [archive, serve-nights]
images:
  # Point this at your build of deploy/Containerfile.
  - name: hitmap
    newName: registry.example/hitmap
    newTag: 0.2.0
