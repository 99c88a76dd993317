# Workers run users' code and never call the Kubernetes API, so their account has no role and no token.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: firesteel-worker
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: firesteel-worker
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: firesteel-worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: firesteel-worker
    spec:
      serviceAccountName: firesteel-worker
      enableServiceLinks: false
      # The pod's first process then reaps detached drivers, which Node does not.
      shareProcessNamespace: true
      # Longer than spark.worker.drainTimeout.
      terminationGracePeriodSeconds: 660
      securityContext:
        runAsNonRoot: true
        runAsUser: 10002
        runAsGroup: 10002
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: firesteel
          args: [worker, --master, 'spark://firesteel-gateway:7077', --host, $(POD_IP), --cores, '4', --memory, 7g]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            - name: FIRESTEEL_TOKEN
              valueFrom:
                secretKeyRef: { name: firesteel-worker, key: token }
          resources:
            requests: { cpu: '4', memory: 8Gi }
            limits: { memory: 8Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: work, mountPath: /var/lib/firesteel-worker }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: work, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
