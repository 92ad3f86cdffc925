apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  sparkdiag.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
