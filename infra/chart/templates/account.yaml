{{- if not (.Values.serviceAccount).existingName }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "account" . }}
  labels: {{- include "labels" (list . "account") | nindent 4 }}
  annotations: {{ (.Values.serviceAccount).annotations | default dict | toJson }}
automountServiceAccountToken: false
{{- end }}
