apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: threshold-monitor
spec:
  replicas: 3               # at most the number of partitions
  template:
    spec:
      containers:
        - name: threshold-monitor
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {containerPort: 19464, $patch: delete}
          volumeMounts:
            - {mountPath: /run/secrets/threshold-monitor, $patch: delete}
            - {name: kafka, mountPath: /run/secrets/kafka, readOnly: true}
      volumes:
        - {name: token, $patch: delete}
        - name: kafka
          secret: {secretName: threshold-monitor-kafka}
