{{- /* One pod each, for a trial. Their commands are spelt out, so that any image with the program will do. */}}
{{- range $store, $port := dict "redis" 6379 "postgresql" 5432 "minio" 9000 }}
{{- $own := get $.Values $store }}
{{- if include "bundled" $own }}
{{- $name := printf "%s-%s" (include "name" $) $store }}
{{- $labels := include "labels" (list $ $store) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports: [{name: {{ $store }}, port: {{ $port }}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  serviceName: {{ $name }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- /* PostgreSQL needs a user that its image has a name for. */}}
      {{- include "pod.restricted" (eq $store "minio" | ternary 65532 999) | nindent 6 }}
      volumes: [{name: tmp, emptyDir: {}}]
      containers:
        - name: {{ $store }}
          image: {{ $own.image | quote }}
          {{- include "container.restricted" $ | nindent 10 }}
          resources: {{ toJson $own.resources }}
          ports: [{name: {{ $store }}, containerPort: {{ $port }}}]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $own.size }}
            - {name: data, mountPath: /data}
            {{- end }}
          readinessProbe: {tcpSocket: {port: {{ $port }}}, periodSeconds: 5}
          env:
            - {name: HOME, value: /tmp}
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ include "name" $ | quote }}, key: {{ $store }}-password}
          {{- if eq $store "minio" }}
            - {name: MINIO_ROOT_USER, value: omnimotion}
            - {name: MINIO_ROOT_PASSWORD, value: $(PASSWORD)}
            - {name: MINIO_UPDATE, value: "off"}
            - {name: MINIO_BROWSER, value: "off"}
          command: [minio, server, "--address=0.0.0.0:9000", /data/minio]
          {{- else if eq $store "redis" }}
          command: [redis-server, --bind, 0.0.0.0, --save, "", --requirepass, $(PASSWORD)]
          {{- else }}
          command:
            - sh
            - -ec
            - |
              if [ ! -d /data/postgresql ]; then
                rm -rf /data/new
                echo "$PASSWORD" > /tmp/password
                initdb -U omnimotion -A scram-sha-256 -E UTF8 --no-locale --pwfile=/tmp/password /data/new
                echo "host all all all scram-sha-256" >> /data/new/pg_hba.conf
                mv /data/new /data/postgresql
              fi
              chmod 700 /data/postgresql
              exec postgres -D /data/postgresql -h 0.0.0.0 -k "" -c max_connections=400
          {{- end }}
  {{- if $own.size }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ $own.size | quote }}}}
        {{- with $.Values.storageClass }}
        storageClassName: {{ . | quote }}
        {{- end }}
  {{- end }}
{{- end }}
{{- end }}
