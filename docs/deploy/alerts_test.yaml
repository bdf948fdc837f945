# promtool test rules alerts_test.yaml
# Each fault begins at minute 5. Its alert is quiet until it has lasted long enough, and then fires.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="routelog",instance="a"}', values: 1x4 0x20}
    alert_rule_test:
      - {alertname: RoutelogDown, eval_time: 5m}
      - alertname: RoutelogDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, job: routelog, severity: critical}
            exp_annotations: {summary: "The node a does not answer scrapes, or is no longer scraped."}
  - name: one target vanishes, and then the other
    interval: 1m
    input_series:
      - {series: 'up{job="routelog",instance="a"}', values: 1x59 stale}
      - {series: 'up{job="routelog",instance="b"}', values: 1x69 stale}
    alert_rule_test:
      - {alertname: RoutelogDown, eval_time: 60m}
      - alertname: RoutelogDown
        eval_time: 61m
        exp_alerts:
          - &a-is-down
            exp_labels: {instance: a, job: routelog, severity: critical}
            exp_annotations: {summary: "The node a does not answer scrapes, or is no longer scraped."}
      - alertname: RoutelogDown
        eval_time: 71m
        exp_alerts:
          - *a-is-down
          - exp_labels: {instance: b, job: routelog, severity: critical}
            exp_annotations: {summary: "The node b does not answer scrapes, or is no longer scraped."}
      - alertname: RoutelogDown
        eval_time: 4h
        exp_alerts:
          - exp_labels: {job: routelog, severity: critical}
            exp_annotations: {summary: "The node (any) does not answer scrapes, or is no longer scraped."}
  - name: a pod comes back under a new address, and both are scraped for a minute
    interval: 1m
    input_series:
      - {series: 'up{job="routelog",instance="old"}', values: 1x30 stale}
      - {series: 'up{job="routelog",instance="new"}', values: _x30 1x30}
      - {series: 'up{job="routelog",instance="b"}', values: 1x60}
    alert_rule_test:
      - {alertname: RoutelogDown, eval_time: 33m}
      - {alertname: RoutelogDown, eval_time: 60m}
  - interval: 1m
    input_series:
      - {series: 'routelog_brokers{instance="a",role="master"}', values: 1x4 0x20}
      - {series: 'routelog_brokers{instance="a",role="slave"}', values: 0x25}
    alert_rule_test:
      - {alertname: RoutelogNoBrokers, eval_time: 6m}
      - alertname: RoutelogNoBrokers
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: "The node routes to no broker."}
  - interval: 1m
    input_series:
      - {series: 'routelog_peer_differences{instance="a",peer="b:9876"}', values: 0 1 0 0 0 2x20}
    alert_rule_test:
      - {alertname: RoutelogPeersDisagree, eval_time: 6m}
      - alertname: RoutelogPeersDisagree
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: a, peer: "b:9876", severity: critical}
            exp_annotations: {summary: "The node and b:9876 give different routes."}
  - interval: 1m
    input_series:
      - {series: 'routelog_peer_up{instance="a",peer="b:9876"}', values: 1x4 0x20}
    alert_rule_test:
      - {alertname: RoutelogPeerUnreachable, eval_time: 9m}
      - alertname: RoutelogPeerUnreachable
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, peer: "b:9876", severity: warning}
            exp_annotations: {summary: "The node cannot compare itself with b:9876."}
  - interval: 1m
    input_series:
      - {series: 'routelog_recording{instance="a"}', values: 1 0 1 1 1 0x20}
    alert_rule_test:
      - {alertname: RoutelogNotRecording, eval_time: 5m}
      - alertname: RoutelogNotRecording
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: "Events do not reach the disk, and admin writes are refused."}
  - interval: 1m
    input_series:
      - {series: 'routelog_commit_duration_seconds_sum{instance="a"}', values: 0+0.1x4 100+100x20}
      - {series: 'routelog_commit_duration_seconds_count{instance="a"}', values: 0+60x25}
    alert_rule_test:
      - {alertname: RoutelogSlowCommits, eval_time: 9m}
      - alertname: RoutelogSlowCommits
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "A commit takes over 250 ms on average."}
  - interval: 1m
    input_series:
      - {series: 'routelog_disk_free_bytes{instance="a"}', values: 2000000000x4 1000000000x20}
    alert_rule_test:
      - {alertname: RoutelogDiskLow, eval_time: 14m}
      - alertname: RoutelogDiskLow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "The data directory's disk has under 1 GiB free."}
  - interval: 1m
    input_series:
      - {series: 'routelog_maintenance_failing{instance="a"}', values: 0x4 1x20}
    alert_rule_test:
      - {alertname: RoutelogMaintenanceFailing, eval_time: 14m}
      - alertname: RoutelogMaintenanceFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "Snapshots or retention keep failing."}
  - interval: 1m
    input_series:
      - {series: 'routelog_damaged_files{instance="a"}', values: 0x4 1x20}
    alert_rule_test:
      - {alertname: RoutelogDamagedFiles, eval_time: 4m}
      - alertname: RoutelogDamagedFiles
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "Damaged files are kept aside, so some history may be missing."}
  - interval: 1m
    input_series:
      - {series: 'routelog_finding_active{instance="a",code="silent",severity="warning",subject="b/0"}', values: _x5 1x20}
    alert_rule_test:
      - {alertname: RoutelogBrokerSilent, eval_time: 5m}
      - alertname: RoutelogBrokerSilent
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, code: silent, subject: b/0, severity: warning}
            exp_annotations: {summary: "The broker b/0 is still routed, but it has fallen silent."}
      - {alertname: RoutelogWarningFinding, eval_time: 20m}
  - interval: 1m
    input_series:
      - {series: 'routelog_broker_up{instance="a",broker="b",id="0",addr="h:1"}', values: 1x4 0x9 1x9}
      - {series: 'routelog_broker_up{instance="a",broker="c",id="0",addr="h:2"}', values: 1x25}
      - {series: 'routelog_findings{instance="a",code="broker_lost",severity="warning"}', values: _x5 1x9 stale}
      - {series: 'routelog_broker_up{instance="electing",broker="b",id="0",addr="h:1"}', values: 1x4 0x20}
      - {series: 'routelog_findings{instance="electing",code="broker_lost",severity="info"}', values: _x5 1x20}
    alert_rule_test:
      - {alertname: RoutelogBrokersLost, eval_time: 5m}
      - alertname: RoutelogBrokersLost
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, broker: b, id: "0", addr: "h:1", severity: warning}
            exp_annotations: {summary: "The broker b/0 at h:1 left without unregistering."}
      - {alertname: RoutelogBrokersLost, eval_time: 15m}
  - name: the masters of two groups restart in turn, and a third stays away
    interval: 1m
    input_series:
      - {series: 'routelog_finding_active{instance="a",code="masterless",severity="info",subject="x"}', values: 1x6 stale}
      - {series: 'routelog_finding_active{instance="a",code="masterless",severity="info",subject="y"}', values: _x7 1x8 stale}
      - {series: 'routelog_finding_active{instance="a",code="masterless",severity="info",subject="z"}', values: _x5 1x20}
    alert_rule_test:
      - {alertname: RoutelogGroupWithoutMaster, eval_time: 14m}
      - alertname: RoutelogGroupWithoutMaster
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, code: masterless, subject: z, severity: warning}
            exp_annotations: {summary: "The group z has no master."}
  - interval: 1m
    input_series:
      - {series: 'routelog_finding_active{instance="a",code="suspect",severity="warning",subject="b/0"}', values: _x5 1x20}
      - {series: 'routelog_finding_active{instance="a",code="suspect_writable",severity="critical",subject="b/0"}', values: _x5 1x20}
      - {series: 'routelog_finding_active{instance="a",code="probes_failing",severity="warning",subject="prod"}', values: _x5 1x20}
      - {series: 'routelog_finding_active{instance="a",code="drained",severity="info",subject="c"}', values: 1x25}
    alert_rule_test:
      - {alertname: RoutelogMasterSuspect, eval_time: 4m}
      - alertname: RoutelogMasterSuspect
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: a, code: suspect, subject: b/0, severity: warning}
            exp_annotations: {summary: "The master b/0 has stopped answering probes."}
      - alertname: RoutelogCriticalFinding
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, code: suspect_writable, subject: b/0, severity: critical}
            exp_annotations: {summary: "routelog doctor finds suspect_writable: b/0."}
      - {alertname: RoutelogProbesFailing, eval_time: 5m}
      - alertname: RoutelogProbesFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, code: probes_failing, subject: prod, severity: warning}
            exp_annotations: {summary: "Most masters of prod fail this node's probes, so it protects no producer there."}
      - {alertname: RoutelogWarningFinding, eval_time: 20m}
  - interval: 1m
    input_series:
      - {series: 'routelog_finding_active{instance="a",code="wipe_lifted",severity="info",subject="b"}', values: _x5 1x10}
    alert_rule_test:
      - {alertname: RoutelogWipeLifted, eval_time: 4m}
      - alertname: RoutelogWipeLifted
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: a, code: wipe_lifted, subject: b, severity: warning}
            exp_annotations: {summary: "A registration undid the wipe of b."}
  - interval: 1m
    input_series:
      - {series: 'routelog_finding_active{instance="a",code="clash",severity="critical",subject="b"}', values: _x5 1x20}
      - {series: 'routelog_finding_active{instance="a",code="clash",severity="info",subject="moved"}', values: 1x25}
    alert_rule_test:
      - {alertname: RoutelogNameClash, eval_time: 9m}
      - alertname: RoutelogNameClash
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, code: clash, subject: b, severity: critical}
            exp_annotations: {summary: "Two clusters use the broker name b."}
  - interval: 1m
    input_series:
      - {series: 'routelog_feed_connected{instance="a"}', values: 1x4 0x20}
      - {series: 'routelog_feed_lag_events{instance="a"}', values: 5x25}
      - {series: 'routelog_feed_connected{instance="b"}', values: 1x25}
      - {series: 'routelog_feed_lag_events{instance="b"}', values: 5x4 20000x20}
    alert_rule_test:
      - {alertname: RoutelogFeedStopped, eval_time: 9m}
      - alertname: RoutelogFeedStopped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "Subscribers are not told of route changes in time."}
          - exp_labels: {instance: b, severity: warning}
            exp_annotations: {summary: "Subscribers are not told of route changes in time."}
  - interval: 1m
    input_series:
      - {series: 'routelog_requests_total{instance="a",code="103",reply="16"}', values: 1x4 3+2x20}
      - {series: 'routelog_requests_total{instance="a",code="105",reply="17"}', values: 0+50x25}
    alert_rule_test:
      - {alertname: RoutelogAccessRefused, eval_time: 14m}
      - alertname: RoutelogAccessRefused
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "Requests keep being refused with code 16."}
  - interval: 1m
    input_series:
      - {series: 'routelog_connection_refusals_total{instance="a",cause="frame_size"}', values: 0x4 2+2x20}
    alert_rule_test:
      - {alertname: RoutelogCallersStopped, eval_time: 14m}
      - alertname: RoutelogCallersStopped
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, cause: frame_size, severity: warning}
            exp_annotations: {summary: "Callers keep being stopped: frame_size."}
  - interval: 1m
    input_series:
      - {series: 'routelog_finding_active{instance="a",code="topic_unrouted",severity="critical",subject="orders"}', values: _x5 1x20}
      - {series: 'routelog_finding_active{instance="a",code="unnamed",severity="warning",subject="refunds"}', values: _x5 1x20}
      - {series: 'routelog_finding_active{instance="a",code="peer_cannot_lend",severity="warning",subject="b:9876"}', values: _x5 1x20}
      - {series: 'routelog_finding_active{instance="a",code="peer_differs",severity="info",subject="b:9876"}', values: 1x25}
      - {series: 'routelog_finding_active{instance="a",code="no_brokers",severity="critical",subject="node"}', values: 1x25}
      - {series: 'routelog_finding_active{instance="a",code="wiped",severity="info",subject="b"}', values: 1x25}
    alert_rule_test:
      - {alertname: RoutelogCriticalFinding, eval_time: 5m}
      - alertname: RoutelogCriticalFinding
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, code: topic_unrouted, subject: orders, severity: critical}
            exp_annotations: {summary: "routelog doctor finds topic_unrouted: orders."}
      - {alertname: RoutelogWarningFinding, eval_time: 9m}
      - alertname: RoutelogWarningFinding
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, code: unnamed, subject: refunds, severity: warning}
            exp_annotations: {summary: "routelog doctor finds unnamed: refunds."}
          - exp_labels: {instance: a, code: peer_cannot_lend, subject: "b:9876", severity: warning}
            exp_annotations: {summary: "routelog doctor finds peer_cannot_lend: b:9876."}
