# The demo with Prometheus, Alertmanager and Grafana: docker compose -f deploy/compose.yaml up
name: threshold-monitor

services:
  demo:
    build: {context: .., dockerfile: deploy/Dockerfile}
    # A published port is beyond the container's loopback, so it needs a token.
    entrypoint:
      - sh
      - -ec
      - |
        python -c 'import secrets; print(secrets.token_hex())' > /tmp/token
        exec threshold-monitor "$$@"
      - sh
    command: [demo, "--listen=0.0.0.0:19464", "--metrics-listen=0.0.0.0:19465", --token-file=/tmp/token]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    ports: ["127.0.0.1:19464:19464"]

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/demo-rules.yaml:/etc/prometheus/demo-rules.yaml:ro
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    volumes:
      - ./prometheus/alertmanager.yaml:/etc/alertmanager/alertmanager.yml:ro
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/dashboard.json
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/monitor.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/dashboard.json:ro
    ports: ["127.0.0.1:3000:3000"]
