{{/* Short enough to leave room for the longest part and its checkpoint's mark. */}}
{{- define "name" -}}
{{- if gt (len .Release.Name) 28 }}{{ fail "the release's name must have at most 28 characters" }}{{ end -}}
{{- .Release.Name -}}
{{- end }}

{{/* The values may lack the key, since --reuse-values takes an earlier chart's defaults. */}}
{{- define "account" -}}
{{- (.Values.serviceAccount).existingName | default (include "name" .) | quote -}}
{{- end }}

{{/* Takes (list root service). */}}
{{- define "host" -}}
{{- $ := first . }}{{ last . }}.{{ $.Release.Namespace }}.svc.{{ $.Values.clusterDomain -}}
{{- end }}

{{/* Takes (list root component). */}}
{{- define "labels" -}}
app.kubernetes.io/name: omnimotion
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* The model and the image decide the checkpoint, so each pair has inner services of its own, under this mark. */}}
{{- define "mark" -}}
{{- printf "%s %s" .model .image | sha256sum | trunc 8 -}}
{{- end }}

{{- define "served" -}}
{{- dict "model" .Values.model "image" (printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion)) | toJson -}}
{{- end }}

{{/* What is to be served, and anything else that a gateway serves now. The next upgrade finds the latter gone. */}}
{{- define "sets" -}}
{{- $served := include "served" . | fromJson }}
{{- $sets := list $served (merge (deepCopy .Values.previous) $served) }}
{{- if not .Values.previous }}
{{- range (lookup "v1" "Pod" .Release.Namespace "").items }}
{{- $former := dig "metadata" "annotations" "omnimotion/serves" "" . }}
{{- if and $former (eq (dig "metadata" "labels" "app.kubernetes.io/instance" "" .) $.Release.Name) }}
{{- $sets = append $sets (fromJson $former) }}
{{- end }}
{{- end }}
{{- end }}
{{- uniq $sets | toJson -}}
{{- end }}

{{/* Not empty for a store that the chart runs. Takes its values. */}}
{{- define "bundled" -}}
{{- if not (or .url .existingSecret) }}true{{ end -}}
{{- end }}

{{- define "keda" -}}
{{- $wanted := toString .Values.autoscaling.keda }}
{{- if or (eq $wanted "true") (and (eq $wanted "auto") (.Capabilities.APIVersions.Has "keda.sh/v1alpha1")) }}true{{ end -}}
{{- end }}
