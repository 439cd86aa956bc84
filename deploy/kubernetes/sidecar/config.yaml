# The state ends with the pod, so nothing here waits long.
windows: [15m, 1h, 6h]
labels: {horizon: 1h}
baseline: {period: 1h}
data_dir: /data/state
server:
  metrics_listen: 0.0.0.0:19465   # events stay on the pod's loopback, and need no token
