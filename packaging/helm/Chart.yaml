apiVersion: v2
name: clrprobe
description: Profiles of every .NET process of a cluster, with no restart and nothing put into its pods
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
