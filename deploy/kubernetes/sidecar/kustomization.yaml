# A monitor inside the classifier's pod, for labels that the same pod learns within minutes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml]
configMapGenerator:
  - name: classifier-monitor
    files: [config.yaml]
