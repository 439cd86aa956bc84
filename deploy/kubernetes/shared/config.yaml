data_dir: /data/state
server:
  listen: 0.0.0.0:19464
  metrics_listen: 0.0.0.0:19465
  token_file: /run/secrets/threshold-monitor/token
