# Add the port of your S3 server, if it is not that of HTTPS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hitmap-archive
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: hitmap-shard
  policyTypes: [Egress]
  egress:
    - ports:
        - {port: 443, protocol: TCP}
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
