# Replicas that share out the partitions of two Kafka topics.
# Needs the Secret threshold-monitor-kafka, with the key `password`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../shared]
configMapGenerator:
  - name: threshold-monitor
    behavior: replace
    files: [config.yaml]
patches:
  - path: statefulset.yaml
  - path: service.yaml
