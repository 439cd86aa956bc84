global:
  scrape_interval: 5s       # the demo's days pass in seconds
  evaluation_interval: 5s
rule_files: [demo-rules.yaml]
alerting:
  alertmanagers:
    - static_configs: [{targets: ["alertmanager:9093"]}]
scrape_configs:
  - job_name: demo
    static_configs: [{targets: ["demo:19465"]}]
