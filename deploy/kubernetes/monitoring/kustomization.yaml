# Apply once for each Prometheus, however many monitors it scrapes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [podmonitor.yaml, prometheusrule.yaml]
