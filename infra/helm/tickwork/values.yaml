# See docs/deploy-container.md.

image:
  # Required. No image is published, so build infra/container/Dockerfile and push it.
  repository: ""
  tag: ""
  pullSecrets: []

# The name of a Secret that you make, whose keys become variables. It needs TICKWORK_API_TOKEN and, unless the store
# is sqlite, TICKWORK_STORE. Secrets are never values, because Helm keeps those with every revision.
secret: tickwork
# The name of another Secret, whose keys become files in /etc/tickwork: a database's CA certificate, or a Google key.
filesSecret: ""

# postgresql, firestore or sqlite. With sqlite the chart makes a volume, and allows only one replica.
store: postgresql
sqlite:
  size: 1Gi
  storageClass: ""

replicas: 2

# How long steps may go on after SIGTERM. It sets TICKWORK_DRAIN, and the pod's grace period follows from it.
# The default lets the longest step end. A pod with no running step stops at once.
drainSeconds: 1500

# Other variables, such as TICKWORK_PUBLIC_URL, TICKWORK_NOTIFY or OTEL_EXPORTER_OTLP_ENDPOINT.
env: {}

service:
  type: ClusterIP
  port: 80

resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 1Gi}

serviceAccountName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
