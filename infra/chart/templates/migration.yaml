{{- /* At an upgrade it ends before any new pod starts, so a job never names a checkpoint that is not stored. */}}
{{- $pod := dict "root" . "set" (include "served" . | fromJson) "own" (dict "resources" .Values.parts.gateway.resources) }}
{{- $_ := set $pod "secured" (and .Values.tls.enabled .Values.tls.existingSecret) }}
{{- /* It runs before an upgrade's other objects are made, so the chart's own account may not be there yet. */}}
{{- $account := or (.Values.serviceAccount).existingName (lookup "v1" "ServiceAccount" .Release.Namespace (include "name" .)) }}
{{- $_ := set $pod "beforeAccount" (and .Release.IsUpgrade (not $account)) }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "name" . }}-migrate
  labels: {{- include "labels" (list . "migrate") | nindent 4 }}
  annotations:
    helm.sh/hook: post-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 8
  template:
    metadata:
      labels: {{- include "labels" (list . "migrate") | nindent 8 }}
    spec:
      {{- include "pod.own" $pod | nindent 6 }}
      restartPolicy: OnFailure
      containers:
        - name: migrate
          {{- include "container.own" $pod | nindent 10 }}
          command: [omnimotion, migrate]
          env: {{- include "env.own" $pod | nindent 12 }}
