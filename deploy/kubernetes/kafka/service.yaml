# Takes no traffic, and only gives the pods their names.
apiVersion: v1
kind: Service
metadata:
  name: threshold-monitor
spec:
  clusterIP: None
  ports: null
