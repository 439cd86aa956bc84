route:
  receiver: nobody
  group_by: [alertname, cluster, namespace, job, model]
receivers:
  # Alerts show on Alertmanager's page. Add webhook_configs or the like here to be told of them.
  - name: nobody
