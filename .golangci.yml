version: "2"
run:
  build-tags: [apache, browser, python, promtool, root]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [depguard, errorlint, exhaustive, gochecksumtype, misspell, unconvert, nolintlint]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    # A switch on payloads or on kinds names every kind, unless it has a default.
    gochecksumtype:
      default-signifies-exhaustive: true
      include-shared-interfaces: true # event.Note stands for the kinds of note
    exhaustive:
      default-signifies-exhaustive: true
      ignore-types: ["routelog/(cmd|server)"] # it is for what events hold
    depguard:
      # Imports run one way: cmd -> server -> snapshots -> projections -> eventlog.
      rules:
        eventlog:
          files: ["**/eventlog/**"]
          deny:
            - {pkg: github.com/routelog/routelog/projections, desc: imports run downwards}
            - {pkg: github.com/routelog/routelog/snapshots, desc: imports run downwards}
            - {pkg: github.com/routelog/routelog/server, desc: imports run downwards}
        event:
          files: ["**/eventlog/event/**"]
          deny:
            - {pkg: go.etcd.io/bbolt, desc: events know nothing of their store}
        projections:
          files: ["**/projections/**"]
          deny:
            - {pkg: github.com/routelog/routelog/snapshots, desc: imports run downwards}
            - {pkg: github.com/routelog/routelog/server, desc: imports run downwards}
            - {pkg: github.com/routelog/routelog/eventlog$, desc: projections do no I/O}
        snapshots:
          files: ["**/snapshots/**"]
          deny:
            - {pkg: github.com/routelog/routelog/server, desc: imports run downwards}
        remoting:
          files: ["**/server/remoting/**", "!$test"]
          deny:
            - {pkg: github.com/routelog/routelog, desc: the wire knows nothing of the registry}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [exhaustive, gochecksumtype]}
formatters:
  enable: [gofmt]
