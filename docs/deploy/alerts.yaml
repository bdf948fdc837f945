# Prometheus rules. Each alert's remedy: ../monitoring.md#alerts
# RoutelogDown expects the scrape job to be named routelog.
groups:
  - name: routelog
    rules:
      # A node fails its scrapes, or it has vanished from service discovery, or no node is scraped at all.
      # A node that comes back under a new address has not vanished, since as many are scraped as usual.
      - alert: RoutelogDown
        expr: |
          up{job="routelog"} == 0
          or (
            last_over_time(up{job="routelog"}[2h]) unless up{job="routelog"}
            unless on (job) count by (job) (up{job="routelog"})
              >= quantile_over_time(0.5, count by (job) (up{job="routelog"})[2h:1m])
          )
          or absent_over_time(up{job="routelog"}[2h])
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'The node {{ or $labels.instance "(any)" }} does not answer scrapes, or is no longer scraped.'
      - alert: RoutelogNoBrokers
        expr: sum without (role) (routelog_brokers) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The node routes to no broker."
      # The metric leaves out differences that cost clients nothing.
      - alert: RoutelogPeersDisagree
        expr: routelog_peer_differences > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The node and {{ $labels.peer }} give different routes."
      - alert: RoutelogPeerUnreachable
        expr: routelog_peer_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The node cannot compare itself with {{ $labels.peer }}."
      - alert: RoutelogNotRecording
        expr: routelog_recording == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Events do not reach the disk, and admin writes are refused."
      - alert: RoutelogSlowCommits
        expr: rate(routelog_commit_duration_seconds_sum[5m]) / rate(routelog_commit_duration_seconds_count[5m]) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A commit takes over 250 ms on average."
      - alert: RoutelogDiskLow
        expr: routelog_disk_free_bytes < 1024 * 1024 * 1024
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The data directory's disk has under 1 GiB free."
      - alert: RoutelogMaintenanceFailing
        expr: routelog_maintenance_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Snapshots or retention keep failing."
      - alert: RoutelogDamagedFiles
        expr: routelog_damaged_files > 0
        labels: {severity: warning}
        annotations:
          summary: "Damaged files are kept aside, so some history may be missing."
      - alert: RoutelogBrokerSilent
        expr: routelog_finding_active{code="silent"}
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: "The broker {{ $labels.subject }} is still routed, but it has fallen silent."
      # A loss that doctor only notes, as during an election, fires nothing by itself.
      - alert: RoutelogBrokersLost
        expr: |
          routelog_broker_up == 0
          and on (job, instance) routelog_findings{code="broker_lost",severity="warning"}
        for: 45s
        labels: {severity: warning}
        annotations:
          summary: "The broker {{ $labels.broker }}/{{ $labels.id }} at {{ $labels.addr }} left without unregistering."
      - alert: RoutelogGroupWithoutMaster
        expr: max without (severity) (routelog_finding_active{code="masterless"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The group {{ $labels.subject }} has no master."
      # Suspicion has already lasted --suspect-after, so this waits no longer.
      - alert: RoutelogMasterSuspect
        expr: routelog_finding_active{code="suspect"}
        labels: {severity: warning}
        annotations:
          summary: "The master {{ $labels.subject }} has stopped answering probes."
      - alert: RoutelogProbesFailing
        expr: routelog_finding_active{code="probes_failing"}
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Most masters of {{ $labels.subject }} fail this node's probes, so it protects no producer there."
      - alert: RoutelogWipeLifted
        expr: routelog_finding_active{code="wipe_lifted"}
        labels: {severity: warning}
        annotations:
          summary: "A registration undid the wipe of {{ $labels.subject }}."
      - alert: RoutelogNameClash
        expr: routelog_finding_active{code="clash",severity!="info"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Two clusters use the broker name {{ $labels.subject }}."
      - alert: RoutelogFeedStopped
        expr: routelog_feed_connected == 0 or routelog_feed_lag_events > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Subscribers are not told of route changes in time."
      - alert: RoutelogAccessRefused
        expr: sum without (code, reply) (rate(routelog_requests_total{reply="16"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Requests keep being refused with code 16."
      - alert: RoutelogCallersStopped
        expr: rate(routelog_connection_refusals_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Callers keep being stopped: {{ $labels.cause }}."
      # These two cover every finding that has no alert above.
      - alert: RoutelogCriticalFinding
        expr: routelog_finding_active{severity="critical",code!~"no_brokers|not_recording|clash"}
        for: 45s
        labels: {severity: critical}
        annotations:
          summary: "routelog doctor finds {{ $labels.code }}: {{ $labels.subject }}."
      - alert: RoutelogWarningFinding
        expr: |
          routelog_finding_active{severity="warning",code!~"broker_lost|silent|masterless|suspect|probes_failing|peer_differs|peer_unreachable|feed_behind|damaged_.*|maintenance_failing"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "routelog doctor finds {{ $labels.code }}: {{ $labels.subject }}."
