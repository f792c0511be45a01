# Nothing is let in or out but what the policies after this one allow.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hitmap-deny
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hitmap-shard
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: hitmap-shard
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/name, operator: In, values: [hitmap-agent, hitmap-nightly, hitmap-serve]}
      ports:
        - port: 7470
    # Prometheus, if it runs in a namespace of this name.
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 9470
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hitmap-clients
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [hitmap-agent, hitmap-nightly, hitmap-serve]}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: hitmap-shard
      ports:
        - port: 7470
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
---
# Readers need the token. Add the namespace of your Ingress controller here.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hitmap-serve
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: hitmap-serve
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 7471
