apiVersion: v2
name: sparkdiag
description: A chat bot that says why a Spark application failed or ran slowly
type: application
version: 0.1.0
