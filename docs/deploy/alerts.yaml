# Prometheus rules. Each alert's remedy: ../operations.md#alerts
# RoutelogDown expects the scrape job to be named routelog.
groups:
  - name: routelog
    rules:
      - alert: RoutelogDown
        expr: up{job="routelog"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The node does not answer scrapes."
      - alert: RoutelogNoBrokers
        expr: sum without (role) (routelog_brokers) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The node routes to no broker."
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
        expr: routelog_broker_silence_max_seconds > 75
        labels: {severity: warning}
        annotations:
          summary: "A broker that is still routed has been silent for over 75 s."
      - alert: RoutelogBrokersLost
        expr: increase(routelog_broker_removals_total{cause=~"expired|idle|error"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A broker was removed without having left: {{ $labels.cause }}."
      - alert: RoutelogGroupWithoutMaster
        expr: routelog_groups_masterless > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A broker group has no master."
      - alert: RoutelogWipeLifted
        expr: increase(routelog_wipes_lifted_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A registration undid a drain."
      - alert: RoutelogNameClash
        expr: routelog_name_clashes > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Two clusters use one broker name."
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
