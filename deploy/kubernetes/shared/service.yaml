apiVersion: v1
kind: Service
metadata:
  name: threshold-monitor
spec:
  selector: {app.kubernetes.io/name: threshold-monitor}
  ports: [{name: http, port: 19464, targetPort: http}]
