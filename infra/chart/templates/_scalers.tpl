{{- define "scaler.cpu" -}}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .name }}
  labels: {{- .labels | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ .name }}}
  minReplicas: {{ .own.minReplicas }}
  maxReplicas: {{ .own.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .root.Values.autoscaling.cpuPercent }}}
{{- end }}

{{- define "scaler.keda" -}}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ .name }}
  labels: {{- .labels | nindent 4 }}
spec:
  scaleTargetRef: {name: {{ .name }}}
  minReplicaCount: {{ .own.minReplicas }}
  maxReplicaCount: {{ .own.maxReplicas }}
  pollingInterval: 10
  triggers:
    - type: postgresql
      metadata:
        connectionFromEnv: OMNIMOTION_DATABASE_URL
        # Items that run count too, so that their workers are not taken away.
        query: SELECT count(*) FROM items WHERE kind = '{{ .queue }}' AND state IN ('queued', 'running')
        targetQueryValue: {{ .own.itemsPerReplica | int | quote }}
{{- end }}
