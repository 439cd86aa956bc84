# One monitor with a volume, which every classifier pod and label job posts to.
# Needs the Secret threshold-monitor-token, with the key `token`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [statefulset.yaml, service.yaml]
configMapGenerator:
  - name: threshold-monitor
    files: [config.yaml]
