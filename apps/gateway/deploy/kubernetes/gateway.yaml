# The gateway never calls the Kubernetes API, so its account has no role and no token.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: firesteel-gateway
automountServiceAccountToken: false
---
apiVersion: v1
kind: Service
metadata:
  name: firesteel-gateway
spec:
  selector:
    app.kubernetes.io/name: firesteel-gateway
  # A gateway that is not ready, as on a full disk, must still hear from its workers and answer for statuses.
  publishNotReadyAddresses: true
  ports:
    - { name: rest, port: 6066 }
    - { name: rpc, port: 7077 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: firesteel-gateway
spec:
  # There is no standby gateway.
  replicas: 1
  serviceName: firesteel-gateway
  selector:
    matchLabels:
      app.kubernetes.io/name: firesteel-gateway
  template:
    metadata:
      labels:
        app.kubernetes.io/name: firesteel-gateway
    spec:
      serviceAccountName: firesteel-gateway
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would make the token readable by the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: gateway
          image: firesteel
          args: [gateway, --host, 0.0.0.0, --workers, '0', --allowed-hosts, firesteel-gateway]
          ports:
            - { name: rest, containerPort: 6066 }
            - { name: rpc, containerPort: 7077 }
          readinessProbe:
            httpGet: { path: /v1/submissions/readyz, port: rest }
          resources:
            requests: { cpu: 250m, memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /var/lib/firesteel-gateway }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 25Gi }
