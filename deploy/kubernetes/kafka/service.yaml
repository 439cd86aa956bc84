# The replicas take no traffic. A headless Service could not be applied over the one in `shared`.
apiVersion: v1
kind: Service
metadata:
  name: threshold-monitor
$patch: delete
