{{/* A service or a pool of workers, with its disruption budget and its scaler. Takes a dict: root, set and part. */}}
{{- define "part" -}}
{{- $ := .root }}{{ $part := .part }}{{ $own := get $.Values.parts $part }}{{ $mark := include "mark" .set }}
{{- $queue := hasPrefix "worker-" $part | ternary (trimPrefix "worker-" $part) "" }}
{{- $inner := not (or $queue (eq $part "gateway")) }}
{{- $name := printf "%s-%s%s" (include "name" $) $part (ternary (printf "-%s" $mark) "" $inner) }}
{{- $labels := include "labels" (list $ $part) }}
{{- if $inner }}{{ $labels = printf "%s\nomnimotion/checkpoint: %q" $labels $mark }}{{ end }}
{{- if gt (int $own.minReplicas) (int $own.maxReplicas) }}{{ fail (printf "parts.%s: minReplicas is over maxReplicas" $part) }}{{ end }}
{{- $scales := and (lt (int $own.minReplicas) (int $own.maxReplicas)) (or (not $queue) (include "keda" $)) }}
{{- $grace := hasKey $own "graceSeconds" | ternary $own.graceSeconds 30 | int }}
{{- $pod := dict "root" $ "set" .set "own" $own "secured" $.Values.tls.enabled }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  {{- if not $scales }}
  replicas: {{ max $own.minReplicas 1 }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 50%}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
        omnimotion/secrets: {{ list $.Values.token $.Values.tls $.Values.redis.url $.Values.postgresql.url $.Values.minio.url | toJson | sha256sum | trunc 12 | quote }}
        {{- if eq $part "gateway" }}
        omnimotion/serves: {{ toJson .set | quote }}
        {{- end }}
    spec:
      {{- include "pod.own" $pod | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $grace 15 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      {{- if eq $part "audio-encoder" }}
      initContainers:
        # Numba reads its cache only from a folder that it can write.
        - name: librosa-cache
          {{- include "container.own" $pod | nindent 10 }}
          command: [cp, -r, /opt/omnimotion/numba, /tmp/]
      {{- end }}
      containers:
        - name: {{ $part }}
          {{- include "container.own" $pod | nindent 10 }}
          {{- if $queue }}
          command: [omnimotion, worker, --queue={{ $queue }}, --concurrency={{ $own.concurrency }}]
          {{- with $.Values.settingsSecret }}
          envFrom: [{secretRef: {name: {{ . | quote }}}}]
          {{- end }}
          {{- else }}
          command: [omnimotion, serve, {{ $part }}, "--listen=0.0.0.0:50051"{{ if $own.gpus }}, --device=cuda{{ end }}]
          lifecycle:
            # Callers take a moment to learn that a pod is going.
            preStop: {exec: {command: [sleep, "5"]}}
          {{- end }}
          env:
            {{- include "env.own" $pod | nindent 12 }}
            - {name: OMNIMOTION_METRICS_LISTEN, value: "0.0.0.0:9090"}
            - {name: OMNIMOTION_HEALTH_LISTEN, value: "0.0.0.0:8086"}
            - {name: OMNIMOTION_GRACE_SECONDS, value: {{ $grace | quote }}}
            - name: OMNIMOTION_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ $.Values.token.existingSecret | default (include "name" $) | quote }}, key: token}
            {{- if $.Values.tls.enabled }}
            - {name: OMNIMOTION_TLS_CERT, value: /tls/tls.crt}
            - {name: OMNIMOTION_TLS_KEY, value: /tls/tls.key}
            {{- else }}
            - {name: OMNIMOTION_INSECURE, value: "1"}
            {{- end }}
            {{- range ternary (list "text-encoder" "audio-encoder" "motion-encoder" "denoiser") list (has $part (list "gateway" "worker-generation")) }}
            - name: OMNIMOTION_{{ upper . | replace "-" "_" }}_ADDRESS
              value: {{ include "host" (list $ (printf "%s-%s-%s" (include "name" $) . $mark)) }}:50051
            {{- end }}
          ports:
            - {name: metrics, containerPort: 9090}
            - {name: health, containerPort: 8086}
            {{- if not $queue }}
            - {name: grpc, containerPort: 50051}
            {{- end }}
          startupProbe: {grpc: {port: 8086}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 300}
          readinessProbe: {grpc: {port: 8086, service: ready}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 8086}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $labels | nindent 6 }}
{{- if not $queue }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
  {{- if not $inner }}
  annotations: {{ toJson $.Values.service.annotations }}
  {{- end }}
spec:
  {{- if $inner }}
  # Its name gives every pod's address, and callers take them in turn.
  clusterIP: None
  {{- else }}
  type: {{ $.Values.service.type }}
  {{- end }}
  selector: {{- $labels | nindent 4 }}
  ports: [{name: grpc, port: 50051}]
{{- end }}
{{- if $scales }}
---
{{ include (ternary "scaler.keda" "scaler.cpu" (not (empty $queue))) (dict "root" $ "name" $name "labels" $labels "own" $own "queue" $queue) }}
{{- end }}
{{- end }}
