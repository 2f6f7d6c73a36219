# Set the store, the public address and both images, and make the two Secrets: see docs/deploy-container.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tickwork
data:
  # Not SQLite: the two Services, and each one's pods, must share the store.
  TICKWORK_STORE: firestore://my-project
  TICKWORK_PUBLIC_URL: https://tickwork.example.com
  # The functions' HTTP server waits 30 s after SIGTERM, and recording the steps that were cut off takes up to 5 s.
  TICKWORK_DRAIN: 20s
  GOOGLE_APPLICATION_CREDENTIALS: /var/run/google/key.json
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: tickwork-api
spec:
  template:
    spec:
      containers:
        - image: registry.example.com/tickwork:1
          args: [api]
          envFrom:
            - configMapRef: {name: tickwork}
            - secretRef: {name: tickwork}
          volumeMounts:
            - {name: google, mountPath: /var/run/google, readOnly: true}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - name: google
          secret: {secretName: tickwork-google}
---
# Fires schedules and runs their steps. A PingSource cannot send our token, so this takes none and has no outside route.
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: tickwork-tick
  labels:
    networking.knative.dev/visibility: cluster-local
spec:
  template:
    spec:
      # No limit, so that a tick that waits for a slow step does not hold up the next.
      containerConcurrency: 0
      # A step of 25 minutes may begin at the end of the tick's stay, and must still be recorded. Knative refuses this
      # value until the cluster's max-revision-timeout-seconds allows it: see docs/deploy-container.md.
      timeoutSeconds: 1800
      # The tick sends nothing until it has finished.
      responseStartTimeoutSeconds: 1800
      containers:
        - image: registry.example.com/tickwork:1
          args: [tick]
          envFrom:
            - configMapRef: {name: tickwork}
            - secretRef: {name: tickwork}
          env:
            - {name: TICKWORK_AUTH, value: none}
          volumeMounts:
            - {name: google, mountPath: /var/run/google, readOnly: true}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - name: google
          secret: {secretName: tickwork-google}
---
apiVersion: sources.knative.dev/v1
kind: PingSource
metadata:
  name: tickwork
spec:
  schedule: "* * * * *"
  sink:
    ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: tickwork-tick}
    # Staying is what fires times between the minutes, and takes up what the API starts.
    uri: /?stay=55s
