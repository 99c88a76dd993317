# All that a driver with a k8s:// master needs in its executors' namespace. It cannot read any Secret, but whoever may
# create pods can mount every Secret of the namespace, so do not share one with the gateway.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: firesteel-driver
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: firesteel-driver
rules:
  - apiGroups: ['']
    resources: [pods]
    verbs: [create, delete, get, list, watch]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: firesteel-driver
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: firesteel-driver
subjects:
  - kind: ServiceAccount
    name: firesteel-driver
