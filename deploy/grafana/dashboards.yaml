apiVersion: 1
providers:
  - name: threshold-monitor
    type: file
    options: {path: /etc/grafana/dashboards}
