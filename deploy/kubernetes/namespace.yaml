apiVersion: v1
kind: Namespace
metadata:
  name: hitmap
  labels:
    # For the agents, which see the node's processes. The other pods meet "restricted".
    pod-security.kubernetes.io/enforce: privileged
