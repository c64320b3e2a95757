{{- $own := .Values.training }}
{{- if $own.name }}
{{- if not $own.datasets }}{{ fail "training.datasets: name at least one" }}{{ end }}
{{- $name := printf "%s-train-%s" (include "name" .) $own.name }}
{{- $labels := include "labels" (list . "training") }}
{{- $pod := dict "root" . "set" (include "served" . | fromJson) "own" $own "secured" .Values.tls.enabled }}
{{- $folder := printf "/runs/%s" $own.name }}
{{- if not $own.existingClaim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [{{ gt (int $own.nodes) 1 | ternary "ReadWriteMany" "ReadWriteOnce" }}]
  resources: {requests: {storage: {{ $own.size | quote }}}}
  {{- with .Values.storageClass }}
  storageClassName: {{ . | quote }}
  {{- end }}
---
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- $labels | nindent 4 }}
---
{{- /* A Job cannot be changed. One that must be is made anew under another name, and resumes from the volume. */}}
{{- $job := printf "%s-%s" $name (list $own (include "account" .) $pod.set.image .Values.image .Values.settings .Values.tls.enabled .Values.tls.existingSecret .Values.redis.existingSecret .Values.postgresql.existingSecret .Values.minio.existingSecret | toJson | sha256sum | trunc 4) }}
{{- $_ := set $pod.set "model" "starter" }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $job }}
  labels: {{- $labels | nindent 4 }}
spec:
  completionMode: Indexed
  completions: {{ $own.nodes }}
  parallelism: {{ $own.nodes }}
  backoffLimit: {{ mul $own.nodes 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "pod.own" $pod | nindent 6 }}
        - {name: memory, emptyDir: {medium: Memory}}
        - name: runs
          persistentVolumeClaim: {claimName: {{ $own.existingClaim | default $name | quote }}}
      subdomain: {{ $name }}
      restartPolicy: Never
      # Steps in order: fetch the data sets, train, and publish.
      initContainers:
        {{- range $number, $dataset := $own.datasets }}
        - name: pull-{{ $number }}
          {{- include "container.own" $pod | nindent 10 }}
          command: [omnimotion, dataset, pull, {{ splitList ":" $dataset | first | quote }}]
          env: {{- include "env.own" $pod | nindent 12 }}
        {{- end }}
        - name: train
          {{- include "container.own" $pod | nindent 10 }}
            - {name: memory, mountPath: /dev/shm}
            - {name: runs, mountPath: /runs}
          command:
            - torchrun
            - --nnodes={{ $own.nodes }}
            - --nproc-per-node={{ max $own.gpus 1 }}
            - --node-rank=$(NODE_RANK)
            - --master-addr={{ include "host" (list . (printf "%s-0.%s" $job $name)) }}
            - --master-port=29500
            - --module
            - omnimotion
            - train
            - --resume
            - --output={{ $folder }}
            {{- range $own.datasets }}
            - --dataset={{ . }}
            {{- end }}
            {{- range $own.arguments }}
            - {{ . | quote }}
            {{- end }}
          env:
            {{- include "env.own" $pod | nindent 12 }}
            - name: NODE_RANK
              valueFrom: {fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}}
      containers:
        - name: publish
          {{- include "container.own" $pod | nindent 10 }}
            - {name: runs, mountPath: /runs}
          command: [omnimotion, model, publish, {{ $folder }}, {{ $own.name | quote }}]
          env: {{- include "env.own" $pod | nindent 12 }}
{{- end }}
