{{- /* What was generated is read back from the cluster, so it outlives upgrades, and as the volumes do, an uninstall. */}}
{{- $name := include "name" . }}
{{- $kept := dict }}
{{- range $key, $value := (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- $_ := set $kept $key (b64dec $value) }}
{{- end }}
{{- $data := dict "token" (.Values.token.value | default $kept.token | default (randAlphaNum 40)) }}
{{- $forms := dict "redis" "redis://:%s@%s:6379" "postgresql" "postgresql://omnimotion:%s@%s:5432/postgres" "minio" "http://omnimotion:%s@%s:9000/omnimotion" }}
{{- range $store, $form := $forms }}
{{- $password := get $kept (printf "%s-password" $store) | default (randAlphaNum 32) }}
{{- $_ := set $data (printf "%s-password" $store) $password }}
{{- $_ := set $data (printf "%s-url" $store) ((get $.Values $store).url | default (printf $form $password (include "host" (list $ (printf "%s-%s" $name $store))))) }}
{{- end }}
{{- $data = merge $data (pick $kept "ca.crt" "ca.key") }}
{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
{{- $authority := dict }}
{{- if hasKey $data "ca.key" }}
{{- $authority = buildCustomCert (get $data "ca.crt" | b64enc) (get $data "ca.key" | b64enc) }}
{{- else }}
{{- $authority = genCA (printf "%s authority" $name) 3650 }}
{{- $data = merge $data (dict "ca.crt" $authority.Cert "ca.key" $authority.Key) }}
{{- end }}
{{- $gateway := printf "%s-gateway" $name }}
{{- $names := concat (list "localhost" $gateway (printf "%s.%s" $gateway .Release.Namespace) (printf "%s.%s.svc" $gateway .Release.Namespace) (include "host" (list . "*"))) .Values.tls.names }}
{{- $addresses := prepend .Values.tls.addresses "127.0.0.1" }}
{{- $covered := concat $names $addresses | join " " }}
{{- $old := lookup "v1" "Secret" .Release.Namespace (printf "%s-tls" $name) }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $name }}-tls
  labels: {{- include "labels" (list . "secrets") | nindent 4 }}
  annotations: {omnimotion/names: {{ $covered | quote }}}
data:
  ca.crt: {{ $authority.Cert | b64enc }}
  {{- if and (eq (dig "metadata" "annotations" "omnimotion/names" "" $old) $covered) (eq (dig "data" "ca.crt" "" $old) ($authority.Cert | b64enc)) }}
  {{- pick $old.data "tls.crt" "tls.key" | toYaml | nindent 2 }}
  {{- else }}
  {{- $certificate := genSignedCert $gateway $addresses $names 3650 $authority }}
  tls.crt: {{ $certificate.Cert | b64enc }}
  tls.key: {{ $certificate.Key | b64enc }}
  {{- end }}
---
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "labels" (list . "secrets") | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
data:
  {{- range $key, $value := $data }}
  {{ $key }}: {{ b64enc $value }}
  {{- end }}
