# The proxy as a sidecar (Kubernetes 1.29 or later): it is listening before the
# application starts, and stops after it. The application connects to
# 127.0.0.1:3307. Build the image from the Dockerfile, make the store's database
# and account (docs/fleets.md), and create the secret:
#
#   kubectl create secret generic planwright --from-file=password --from-file=store-password --from-file=token
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  replicas: 2
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      terminationGracePeriodSeconds: 60
      securityContext:
        fsGroup: 65532
      containers:
        - name: app
          image: example.com/app
          env:
            - {name: DB_HOST, value: 127.0.0.1}
            - {name: DB_PORT, value: "3307"}
      initContainers:
        - name: planwright
          image: example.com/planwright
          restartPolicy: Always
          env:
            - {name: PLANWRIGHT_LISTEN, value: "127.0.0.1:3307"}
            - {name: PLANWRIGHT_BACKEND, value: "mysql:3306"}
            - {name: PLANWRIGHT_USER, value: planwright}
            - {name: PLANWRIGHT_PASSWORD_FILE, value: /etc/planwright/password}
            - {name: PLANWRIGHT_ADMIN_TOKEN_FILE, value: /etc/planwright/token}
            - {name: PLANWRIGHT_MODE, value: auto}
            # All pods share their proofs, controls and budget, and a new one starts with them.
            - {name: PLANWRIGHT_STORE, value: "mysql://planwright_store@mysql:3306/planwright"}
            - {name: PLANWRIGHT_STORE_PASSWORD_FILE, value: /etc/planwright/store-password}
            - {name: PLANWRIGHT_LOG_FORMAT, value: json}
          ports:
            - {name: admin, containerPort: 9307}
          # /healthz and not /readyz: the proxy relays while it is still sampling.
          startupProbe:
            httpGet: {path: /healthz, port: 9307}
            periodSeconds: 1
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: 9307}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
          volumeMounts:
            - {name: planwright-secrets, mountPath: /etc/planwright, readOnly: true}
            - {name: planwright-state, mountPath: /var/lib/planwright}
      volumes:
        - name: planwright-secrets
          secret: {secretName: planwright}
        # Only this pod's own totals are kept here.
        - name: planwright-state
          emptyDir: {}
