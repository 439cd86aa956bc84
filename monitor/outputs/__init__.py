"""The report in each form that people and Prometheus read."""
