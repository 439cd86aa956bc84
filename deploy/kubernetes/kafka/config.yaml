sources:
  - kafka:
      bootstrap.servers: kafka:9093
      group.id: threshold-monitor
      # With these two, a pod that is back within five minutes keeps its partitions.
      group.instance.id: {env: POD_NAME}
      session.timeout.ms: 300000
      security.protocol: SASL_SSL
      sasl.mechanism: SCRAM-SHA-512
      sasl.username: threshold-monitor
      sasl.password: {file: /run/secrets/kafka/password}
    predictions: scores
    labels: outcomes
labels:
  delay: 3d                 # fixed, so that every replica's windows cover the same period
data_dir: /data/kafka       # apart from any rows that `shared` left, which would count twice
server:
  # `listen` stays on loopback: an event posted to a replica would miss its partition.
  metrics_listen: 0.0.0.0:19465
