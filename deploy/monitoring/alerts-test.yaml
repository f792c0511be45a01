# promtool test rules alerts-test.yaml
# In each test one series fires, and not at once; its neighbours do not.
rule_files: [alerts.yaml]
evaluation_interval: 5m
tests:
  - name: HitmapSharingChanged
    interval: 5m
    input_series:
      - {series: 'hitmap_changed_findings{change="new"}', values: 2+0x40}
      - {series: 'hitmap_changed_findings{change="worse"}', values: 0+0x40}
      - {series: 'hitmap_changed_findings{change="gone"}', values: 3+0x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: HitmapSharingChanged, exp_alerts: []}
      - eval_time: 3h
        alertname: HitmapSharingChanged
        exp_alerts:
          - exp_labels: {severity: info, change: new}
            exp_annotations:
              summary: "Sharing findings that are new: 2. See What is new, on hitmap's front page."

  - name: HitmapFalseSharingIsCostly
    interval: 5m
    input_series:
      - {series: 'hitmap_finding_cores{id="costly", service="shop", object="stats", verdict="false-sharing"}', values: 3+0x40}
      - {series: 'hitmap_finding_cpu_ratio{id="costly", service="shop", object="stats", verdict="false-sharing"}', values: 0.05+0x40}
      - {series: 'hitmap_finding_cores{id="true", service="shop", object="stats", verdict="true-sharing"}', values: 3+0x40}
      - {series: 'hitmap_finding_cpu_ratio{id="true", service="shop", object="stats", verdict="true-sharing"}', values: 0.05+0x40}
      - {series: 'hitmap_finding_cores{id="diluted", service="shop", object="stats", verdict="mixed"}', values: 3+0x40}
      - {series: 'hitmap_finding_cpu_ratio{id="diluted", service="shop", object="stats", verdict="mixed"}', values: 0.001+0x40}
      - {series: 'hitmap_finding_cores{id="small", service="shop", object="stats", verdict="mixed"}', values: 0.5+0x40}
      - {series: 'hitmap_finding_cpu_ratio{id="small", service="shop", object="stats", verdict="mixed"}', values: 0.2+0x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: HitmapFalseSharingIsCostly, exp_alerts: []}
      - eval_time: 3h
        alertname: HitmapFalseSharingIsCostly
        exp_alerts:
          - exp_labels: {severity: warning, id: costly, service: shop, object: stats, verdict: false-sharing}
            exp_annotations:
              summary: "stats costs shop up to 3.0 cores. See /findings/costly."

  - name: HitmapHostsAreBlind
    interval: 5m
    input_series:
      - {series: 'hitmap_hosts_seen{instance="bad"}', values: 100+0x40}
      - {series: 'hitmap_hosts_blind{instance="bad"}', values: 20+0x40}
      - {series: 'hitmap_hosts_seen{instance="good"}', values: 100+0x40}
      - {series: 'hitmap_hosts_blind{instance="good"}', values: 5+0x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: HitmapHostsAreBlind, exp_alerts: []}
      - eval_time: 3h
        alertname: HitmapHostsAreBlind
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: "20% of the hosts have no usable memory samples. Run hitmap doctor on one."

  - name: HitmapHostsAreQuiet
    interval: 5m
    input_series:
      - {series: 'hitmap_hosts_seen{instance="bad"}', values: 100+0x40}
      - {series: 'hitmap_hosts_quiet{instance="bad"}', values: 20+0x40}
      - {series: 'hitmap_hosts_seen{instance="good"}', values: 100+0x40}
      - {series: 'hitmap_hosts_quiet{instance="good"}', values: 5+0x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: HitmapHostsAreQuiet, exp_alerts: []}
      - eval_time: 3h
        alertname: HitmapHostsAreQuiet
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: "20 hosts have sent no recording for a day."

  - name: HitmapHasNoRecordings
    interval: 5m
    input_series:
      - {series: 'hitmap_hosts_seen{instance="bad"}', values: 0+0x40}
      - {series: 'hitmap_hosts_seen{instance="good"}', values: 1+0x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: HitmapHasNoRecordings, exp_alerts: []}
      - eval_time: 3h
        alertname: HitmapHasNoRecordings
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: "No host has sent a recording since yesterday began."

  - name: HitmapSourceIsMissing
    interval: 5m
    input_series:
      - {series: 'hitmap_missing_sources{instance="bad"}', values: 1+0x40}
      - {series: 'hitmap_missing_sources{instance="good"}', values: 0+0x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: HitmapSourceIsMissing, exp_alerts: []}
      - eval_time: 3h
        alertname: HitmapSourceIsMissing
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: "A shard or a file is missing from the figures. Run hitmap cluster status."

  - name: HitmapNightIsLate
    interval: 5m
    input_series:
      - {series: 'hitmap_last_night_age_seconds{instance="bad"}', values: 110000+0x40}
      - {series: 'hitmap_last_night_age_seconds{instance="good"}', values: 93600+0x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: HitmapNightIsLate, exp_alerts: []}
      - eval_time: 3h
        alertname: HitmapNightIsLate
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: "Yesterday has no nightly report."

  - name: HitmapIsDown
    interval: 5m
    input_series:
      - {series: 'up{job="hitmap", instance="bad"}', values: 0+0x40}
      - {series: 'up{job="hitmap", instance="good"}', values: 1+0x40}
      - {series: 'up{job="other"}', values: 0+0x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: HitmapIsDown, exp_alerts: []}
      - eval_time: 3h
        alertname: HitmapIsDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, job: hitmap}
            exp_annotations:
              summary: "hitmap serve gives no metrics, so its other alerts cannot fire."
