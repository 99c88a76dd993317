# A gateway and two workers. docs/cluster-managers.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [gateway.yaml, workers.yaml]
images:
  - name: firesteel
    newName: registry.example.com/firesteel
    newTag: 0.1.0
