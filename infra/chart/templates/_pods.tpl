{{/* What the restricted level of pod security asks of a pod. Takes the user's number. */}}
{{- define "pod.restricted" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ . }}
  runAsGroup: {{ . }}
  fsGroup: {{ . }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "container.restricted" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The next three take a dict: root; set, which is a model and an image; own, the part's values; and secured, for TLS. */}}
{{- define "pod.own" -}}
{{ include "pod.restricted" 65532 }}
{{- if not .beforeAccount }}
serviceAccountName: {{ include "account" .root }}
{{- end }}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- with pick .own "nodeSelector" "tolerations" "affinity" }}
{{ toYaml . }}
{{- end }}
volumes:
  - {name: home, emptyDir: {}}
  - {name: tmp, emptyDir: {}}
  {{- if .secured }}
  - name: tls
    secret: {secretName: {{ .root.Values.tls.existingSecret | default (printf "%s-tls" (include "name" .root)) | quote }}}
  {{- end }}
{{- end }}

{{- define "container.own" -}}
{{- $resources := deepCopy .own.resources }}
{{- if .own.gpus }}{{ $resources = merge $resources (dict "limits" (dict "nvidia.com/gpu" .own.gpus)) }}{{ end -}}
image: {{ printf "%s%s" .set.image (ternary "-cuda" "" (not (empty .own.gpus))) | quote }}
imagePullPolicy: {{ .root.Values.image.pullPolicy }}
{{ include "container.restricted" . }}
resources: {{ toJson $resources }}
volumeMounts:
  - {name: home, mountPath: /home/omnimotion}
  - {name: tmp, mountPath: /tmp}
  {{- if .secured }}
  - {name: tls, mountPath: /tls, readOnly: true}
  {{- end }}
{{- end }}

{{- define "env.own" -}}
{{- $ := .root }}{{ $set := .set }}{{ $name := include "name" $ -}}
- {name: OMNIMOTION_MODEL, value: {{ $set.model | quote }}}
{{- /* A container sees all its node's cores, and would start a thread for each. */}}
{{- range list "OMNIMOTION_CORES" "OMP_NUM_THREADS" }}
- name: {{ . }}
  valueFrom: {resourceFieldRef: {resource: requests.cpu}}
{{- end }}
- {name: OPENBLAS_NUM_THREADS, value: "1"}
- {name: NUMBA_CACHE_DIR, value: /tmp/numba}
{{- range $store, $setting := dict "redis" "BROKER" "postgresql" "DATABASE" "minio" "STORAGE" }}
{{- $existing := (get $.Values $store).existingSecret }}
- name: OMNIMOTION_{{ $setting }}_URL
  valueFrom:
    secretKeyRef: {name: {{ $existing | default $name | quote }}, key: {{ if $existing }}url{{ else }}{{ $store }}-url{{ end }}}
{{- end }}
{{- if .secured }}
- {name: OMNIMOTION_TLS_CA, value: /tls/ca.crt}
{{- end }}
{{- range $key, $value := $.Values.settings }}
- {name: OMNIMOTION_{{ $key }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
{{- end }}
{{- end }}
