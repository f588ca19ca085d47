# Alert rules for Prometheus: list this file under rule_files. The first rule
# expects the scrape job to be named planwright.
groups:
  - name: planwright
    rules:
      - alert: PlanwrightDown
        expr: up{job=~"planwright"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          description: If the proxy itself is down, its clients cannot reach the database.

      - alert: PlanwrightClientsTurnedAway
        expr: increase(planwright_connections_failed_total{reason!="abandoned"}[2m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} turns clients away: {{ $labels.reason }}"
          description: The server cannot be reached (backend), or max_connections is used up (limit).

      - alert: PlanwrightPanic
        expr: increase(planwright_panics_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} recovered from an internal fault"
          description: This is a bug in the proxy. Its log says where.

      - alert: PlanwrightMismatch
        expr: increase(planwright_shadow_verdicts_total{verdict="mismatch"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A rewrite on {{ $labels.instance }} gave another answer than its original
          description: >-
            The shape is quarantined. If its rewrite was in use, clients may have had wrong
            answers before. The proxy's page shows the shape and its rules.

      - alert: PlanwrightShapeQuarantined
        # Proxies that share a store all report the same shapes.
        expr: max by (job) (planwright_shapes{state="quarantined"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} shapes are quarantined in {{ $labels.job }}"
          description: Clients get the original. Look at each shape, then block or reset it.

      - alert: PlanwrightStoreDown
        expr: count by (job) (planwright_store_up == 0)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} proxies in {{ $labels.job }} cannot use their store"
          description: >-
            They serve what they last knew, and blocks and quarantines do not reach or leave them.
            One that has started since rewrites nothing. Its page and log give the cause.

      - alert: PlanwrightFleetSplit
        expr: min by (job) (planwright_fleet_members) < max by (job) (planwright_fleet_members) / 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some proxies in {{ $labels.job }} do not share the store of the others
          description: A block would not reach them. Compare their store settings, or give each fleet a job of its own.

      - alert: PlanwrightOnlyRelaying
        expr: planwright_optimizer_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} relays without optimizing"
          description: Its own account is missing or cannot read the catalog. Its page and log say why.

      - alert: PlanwrightFallbacks
        expr: increase(planwright_statements_total{outcome="fallback"}[10m]) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Rewrites keep failing on {{ $labels.instance }}
          description: Clients get the original's answer, after the delay of the failed rewrite.

      - alert: PlanwrightSlowPlanning
        expr: |
          sum by (job, instance) (rate(planwright_planning_duration_seconds_sum[10m]))
            > 0.1 * sum by (job, instance) (rate(planwright_backend_duration_seconds_sum[10m]))
          and sum by (job, instance) (rate(planwright_cache_lookups_total[10m])) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Planning adds over 10% to statements on {{ $labels.instance }}
          description: The cache may be too small for the number of shapes, or DDL keeps emptying it.

      - alert: PlanwrightStaleStatistics
        expr: planwright_statistics_age_seconds > 86400
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The statistics on {{ $labels.instance }} are {{ $value | humanizeDuration }} old
          description: Choices that rest on costs may no longer fit the data.

      - alert: PlanwrightTelemetryLost
        expr: rate(planwright_telemetry_drops_total[10m]) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} is dropping {{ $labels.signal }}"
          description: The collector or the disk does not keep up. Clients are not affected.
