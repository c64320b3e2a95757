{{- range $part := list "gateway" "worker-generation" "worker-import" "worker-captioning" }}
{{ include "part" (dict "root" $ "part" $part "set" (include "served" $ | fromJson)) }}
{{- end }}
{{- range $set := include "sets" . | fromJsonArray }}
{{- range $part := list "text-encoder" "audio-encoder" "motion-encoder" "denoiser" }}
{{ include "part" (dict "root" $ "part" $part "set" $set) }}
{{- end }}
{{- end }}
