# docs/operations.md explains these.

image:
  # Built from infra/Dockerfile, and pushed to a registry of yours.
  repository: omnimotion
  # By default the chart's version. Pods with a GPU take this tag with "-cuda" after it.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# "starter", or the name of a published model.
model: starter
# The model and image that were served before, whose services stay while their streams end. Helm finds them itself.
# Give them only where the chart is rendered with no cluster at hand, as Argo CD does: {model: hero-v1, image: "r:0.2.0"}
previous: {}

# Further settings for every pod, without their OMNIMOTION_, such as MAX_STREAMS: 32.
settings: {}
# A Secret of further variables for workers, such as OMNIMOTION_CAPTION_KEY.
settingsSecret: ""

# Each of the next four is given as a value, or as a Secret with the key that is named. With neither, a token is
# generated, and a store is bundled: one pod, for a trial.
token:
  value: ""
  existingSecret: "" # token
redis:
  url: ""
  existingSecret: "" # url
  image: redis:7.2-alpine
  resources: {requests: {cpu: 20m, memory: 32Mi}, limits: {memory: 256Mi}}
postgresql:
  url: ""
  existingSecret: "" # url
  image: postgres:17-bookworm
  size: 10Gi
  resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
minio:
  url: ""
  existingSecret: "" # url
  image: cgr.dev/chainguard/minio:latest
  size: 100Gi
  resources: {requests: {cpu: 100m, memory: 512Mi}, limits: {memory: 2Gi}}
storageClass: ""

# The account of OmniMotion's own pods. A cloud role that is bound to it reaches a bucket whose URL has no keys.
serviceAccount:
  # By default the chart makes one, with the release's name.
  existingName: ""
  # Such as eks.amazonaws.com/role-arn.
  annotations: {}

tls:
  # Off, the token travels in the clear: only for a mesh that encrypts.
  enabled: true
  # With tls.crt, tls.key and ca.crt. By default an authority and a certificate are generated.
  existingSecret: ""
  # Further names and addresses by which clients reach the gateway, for the generated certificate.
  names: []
  addresses: []
clusterDomain: cluster.local

service:
  type: ClusterIP
  annotations: {}

# Each part also takes nodeSelector, tolerations and affinity. With minReplicas equal to maxReplicas, its count is fixed.
parts:
  gateway:
    minReplicas: 2
    maxReplicas: 8
    graceSeconds: 300
    resources: {requests: {cpu: 500m, memory: 384Mi}, limits: {memory: 4Gi}}
  text-encoder:
    minReplicas: 1
    maxReplicas: 4
    resources: {requests: {cpu: 250m, memory: 320Mi}, limits: {memory: 1Gi}}
  audio-encoder:
    minReplicas: 1
    maxReplicas: 4
    resources: {requests: {cpu: 250m, memory: 384Mi}, limits: {memory: 4Gi}}
  motion-encoder:
    minReplicas: 1
    maxReplicas: 4
    resources: {requests: {cpu: 100m, memory: 384Mi}, limits: {memory: 1Gi}}
  denoiser:
    minReplicas: 2
    maxReplicas: 16
    gpus: 0
    resources: {requests: {cpu: 2, memory: 896Mi}, limits: {memory: 2Gi}}
  worker-generation:
    minReplicas: 1
    maxReplicas: 16
    concurrency: 4
    itemsPerReplica: 100
    resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 4Gi}}
  worker-import:
    minReplicas: 1
    maxReplicas: 4
    concurrency: 1
    itemsPerReplica: 1
    resources: {requests: {cpu: 2, memory: 512Mi}, limits: {memory: 8Gi}}
  worker-captioning:
    minReplicas: 1
    maxReplicas: 4
    concurrency: 1
    itemsPerReplica: 1
    resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 2Gi}}

autoscaling:
  # Services scale to keep their processors this busy, as a percentage of their requests.
  cpuPercent: 70
  # Workers scale on waiting work. "auto" means where KEDA is installed.
  keda: auto
  kedaNamespace: keda

networkPolicy:
  enabled: true
  # NetworkPolicy peers. With none, anybody may call the gateway, and any pod may read metrics.
  clients: []
  scrapers: []

training:
  # Names a run, its Job and the model that it publishes. With none, nothing is trained.
  name: ""
  # As --dataset takes them: NAME or NAME:WEIGHT.
  datasets: []
  # Further arguments of `omnimotion train`.
  arguments: [--from=starter]
  nodes: 1
  # On each node. With no GPUs, there is one process.
  gpus: 0
  # A volume for the run's state. For several nodes it must be ReadWriteMany. By default one is made.
  existingClaim: ""
  size: 20Gi
  resources: {requests: {cpu: 2, memory: 4Gi}}
