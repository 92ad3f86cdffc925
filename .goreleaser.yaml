version: 2
project_name: sparkdiag
builds:
  - main: ./cmd/sparkdiag
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
archives:
  - formats: [tar.gz]
    files: [README.md, docs]
checksum:
  name_template: checksums.txt
# The module is not published, so there is nowhere to upload to.
release:
  disable: true
