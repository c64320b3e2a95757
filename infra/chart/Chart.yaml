apiVersion: v2
name: omnimotion
description: Whole-body human animation from text, music, speech and targets, over gRPC and as batches
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.28.0-0"
