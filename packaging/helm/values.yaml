image:
  # Where you pushed the image of packaging/Containerfile.
  repository: clrprobe
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Recordings on each node.
dir:
  enabled: true
  hostPath: /var/lib/clrprobe
  keep: 3d
  maxSize: 1GB

# A Pyroscope server.
push:
  url: ""
  tenant: ""
  # Each names a Secret of yours, which has the key given here.
  tokenSecret: ""  # token
  basicSecret: ""  # basic, with USER:PASSWORD
  caSecret: ""     # ca.crt

# /metrics, /debug/pprof/ and the health check.
listen:
  port: 9464
  # A Secret with the key "token". Without one the chart makes it.
  tokenSecret: ""
  # Lets anyone on the pod network read metrics and profiles.
  withoutToken: false

interval: 60
kinds: default
# Further options of `clrprobe agent`, such as ["--namespace", "shop"].
extraArgs: []

# The names of the kubelet's folders here tell each pod's name and namespace. No log is opened.
podLogsDir: /var/log/pods

# From Linux 6.10, with kernel.perf_event_paranoid at 2 or less, BPF, PERFMON and CHECKPOINT_RESTORE can stand for
# SYS_ADMIN. SYSLOG is for the names of kernel frames.
capabilities: [SYS_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, SYSLOG]
hostNetwork: false

# No limit on CPU: while the agent is throttled it cannot take costly probes out.
resources:
  requests:
    cpu: 50m
    memory: 200Mi
  limits:
    memory: 1Gi

podAnnotations: {}
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
priorityClassName: ""
