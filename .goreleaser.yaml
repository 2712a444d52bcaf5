# Run by ".ci/run release". It only builds; the release workflow publishes.
version: 2
project_name: tarn

before:
  hooks:
    - .ci/notices .tools/THIRD_PARTY_NOTICES

builds:
  - main: ./cmd/tarn
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: [-s -w] # Go itself stamps the version, from the tag
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - src: .tools/THIRD_PARTY_NOTICES
        strip_parent: true

checksum:
  name_template: SHA256SUMS

snapshot:
  version_template: '{{ trimprefix .Env.TARN_VERSION "v" }}'
