{{- if .Values.networkPolicy.enabled }}
{{- $ours := dict "app.kubernetes.io/name" "omnimotion" "app.kubernetes.io/instance" .Release.Name }}
{{- $groups := dict "gateway" (list "gateway") "callers" (list "gateway" "worker-generation") "training" (list "training") }}
{{- $_ := set $groups "inner" (list "text-encoder" "audio-encoder" "motion-encoder" "denoiser") }}
{{- $_ := set $groups "stores" (list "redis" "postgresql" "minio") }}
{{- $_ := set $groups "keda" (list "postgresql") }}
{{- $pods := dict "metrics" (dict "matchLabels" $ours) }}
{{- range $group, $components := $groups }}
{{- $_ := set $pods $group (dict "matchLabels" $ours "matchExpressions" (list (dict "key" "app.kubernetes.io/component" "operator" "In" "values" $components))) }}
{{- end }}
{{- /* The first selects every pod, so whatever none of them allows is refused. Probes come from the node, and pass. */}}
{{- $rules := dict "metrics" (dict "ports" (list (dict "port" 9090)) "from" (.Values.networkPolicy.scrapers | default (list (dict "namespaceSelector" dict)))) }}
{{- $_ := set $rules "gateway" (dict "ports" (list (dict "port" 50051)) "from" .Values.networkPolicy.clients) }}
{{- $_ := set $rules "inner" (dict "ports" (list (dict "port" 50051)) "from" (list (dict "podSelector" $pods.callers))) }}
{{- $_ := set $rules "stores" (dict "from" (list (dict "podSelector" $pods.metrics))) }}
{{- $_ := set $rules "training" (dict "from" (list (dict "podSelector" $pods.training))) }}
{{- if include "keda" . }}
{{- $_ := set $rules "keda" (dict "ports" (list (dict "port" 5432)) "from" (list (dict "namespaceSelector" (dict "matchLabels" (dict "kubernetes.io/metadata.name" .Values.autoscaling.kedaNamespace))))) }}
{{- end }}
{{- range $group, $rule := $rules }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "name" $ }}-{{ $group }}
  labels: {{- include "labels" (list $ "network") | nindent 4 }}
spec:
  podSelector: {{ get $pods $group | toJson }}
  policyTypes: [Ingress]
  ingress: [{{ ternary $rule (omit $rule "from") (not (empty $rule.from)) | toJson }}]
{{- end }}
{{- end }}
