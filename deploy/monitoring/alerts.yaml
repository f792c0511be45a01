# Prometheus rules for the /metrics of hitmap serve, scraped as the job "hitmap". See docs/serve.md.
groups:
  - name: hitmap
    rules:
      - alert: HitmapSharingChanged
        expr: hitmap_changed_findings{change=~"new|worse"} > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Sharing findings that are {{ $labels.change }}: {{ $value }}. See What is new, on hitmap's front page."

      - alert: HitmapFalseSharingIsCostly
        expr: |
          hitmap_finding_cores{verdict=~"false-sharing|mixed"} > 1
          and hitmap_finding_cpu_ratio > 0.02
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.object }} costs {{ $labels.service }} up to {{ $value | printf "%.1f" }} cores. See /findings/{{ $labels.id }}.'

      - alert: HitmapHostsAreBlind
        expr: hitmap_hosts_blind / hitmap_hosts_seen > 0.1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the hosts have no usable memory samples. Run hitmap doctor on one."

      - alert: HitmapHostsAreQuiet
        expr: hitmap_hosts_quiet > 0.1 * hitmap_hosts_seen
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} hosts have sent no recording for a day."

      # After some days of silence no host is remembered, and so none is quiet.
      - alert: HitmapHasNoRecordings
        expr: hitmap_hosts_seen == 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: No host has sent a recording since yesterday began.

      - alert: HitmapSourceIsMissing
        expr: hitmap_missing_sources > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A shard or a file is missing from the figures. Run hitmap cluster status.

      # A day is reported at 01:30 on the next, so the age is at most 25.5 hours and the run's own time.
      - alert: HitmapNightIsLate
        expr: hitmap_last_night_age_seconds > 30 * 3600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Yesterday has no nightly report.

      - alert: HitmapIsDown
        expr: up{job="hitmap"} == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: hitmap serve gives no metrics, so its other alerts cannot fire.
