# Tag a commit, then: goreleaser release --clean --skip=publish
# The program takes its version from Go's build info, which Go takes from that tag.
version: 2
project_name: routelog

before:
  hooks:
    - mvn --batch-mode --quiet --file cmd/routelog-agent/pom.xml package

builds:
  - &build
    id: linux-amd64
    main: ./cmd/routelog
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64_v1]
  - <<: *build
    id: others
    targets: [linux_arm64_v8.0, darwin_amd64_v1, darwin_arm64_v8.0, windows_amd64_v1, windows_arm64_v8.0]
    skip: '{{ isEnvSet "ONLY_LINUX_AMD64" }}'

archives:
  - format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - README*.md
      - docs/**/*
      - docs/*
      - src: cmd/routelog-agent/target/routelog-agent.jar
        strip_parent: true
        info:
          mode: 0644

checksum:
  name_template: checksums.txt

nfpms:
  - formats: [deb, rpm]
    description: A drop-in replacement for Apache RocketMQ's NameServer that remembers
    maintainer: The routelog project
    section: net
    overrides:
      deb:
        dependencies: [passwd]
      rpm:
        dependencies: [shadow-utils]
    contents:
      - src: docs/deploy/routelog.service
        dst: /usr/lib/systemd/system/routelog.service
      - src: docs/deploy/routelog.socket
        dst: /usr/lib/systemd/system/routelog.socket
      - src: docs/deploy/package/routelog.env
        dst: /etc/routelog/routelog.env
        type: config|noreplace
        file_info:
          mode: 0600
      - src: docs/deploy/alerts.yaml
        dst: /usr/share/routelog/alerts.yaml
      - src: docs/deploy/dashboard.json
        dst: /usr/share/routelog/dashboard.json
      - src: cmd/routelog-agent/target/routelog-agent.jar
        dst: /usr/share/routelog/routelog-agent.jar
        file_info:
          mode: 0644
    scripts:
      postinstall: docs/deploy/package/postinstall.sh
      preremove: docs/deploy/package/preremove.sh

changelog:
  disable: true
