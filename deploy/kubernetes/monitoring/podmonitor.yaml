apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: threshold-monitor
spec:
  namespaceSelector: {any: true}
  selector:
    matchExpressions: [{key: threshold-monitor/job, operator: Exists}]
  # Pods in one namespace with the same value here are replicas, and their counts are summed.
  jobLabel: threshold-monitor/job
  podMetricsEndpoints:
    - port: monitor-metrics
      interval: 30s
      # A target label called `model` must not replace the monitor's own.
      honorLabels: true
