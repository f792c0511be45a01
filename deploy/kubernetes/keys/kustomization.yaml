# Secrets from the files that `hitmap cluster init` writes into generated/. admin.conf stays out.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hitmap
generatorOptions:
  disableNameSuffixHash: true
secretGenerator:
  # One for each replica of the StatefulSet, under the name of its pod.
  - name: hitmap-shard
    files:
      - hitmap-shard-0.conf=generated/shard-0.conf
      - hitmap-shard-1.conf=generated/shard-1.conf
      - hitmap-shard-2.conf=generated/shard-2.conf
  - name: hitmap-collector
    files:
      - generated/collector.conf
  - name: hitmap-reporter
    files:
      - generated/reporter.conf
