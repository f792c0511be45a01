# It needs the secret hitmap-token. See docs/deployment.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hitmap-serve
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hitmap-serve
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hitmap-serve
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: hitmap
          # Add the name of your Ingress with another --allow-host.
          args: [serve, --cluster, /etc/hitmap/reporter.conf, --listen, ":7471", --token-file, /etc/hitmap-token/token, --allow-host, "hitmap-serve.hitmap.svc", --allow-host, "hitmap-serve.hitmap.svc.cluster.local"]
          ports:
            - {name: http, containerPort: 7471}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            # Four queries of 2 GiB, and the answers that are kept.
            limits: {memory: 9Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: keys, mountPath: /etc/hitmap, readOnly: true}
            - {name: token, mountPath: /etc/hitmap-token, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: keys
          secret: {secretName: hitmap-reporter, defaultMode: 0440}
        - name: token
          secret: {secretName: hitmap-token, defaultMode: 0440}
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: hitmap-serve
spec:
  selector:
    app.kubernetes.io/name: hitmap-serve
  ports:
    - {name: http, port: 7471, targetPort: http}
