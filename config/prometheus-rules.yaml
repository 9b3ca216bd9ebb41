# Alert rules for Prometheus to start from. They expect a scrape job named skua.
groups:
  - name: skua
    rules:
      - alert: SkuaDown
        expr: up{job="skua"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}

      - alert: SkuaSiteDown
        expr: skua_site_up == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The site {{ $labels.site }} is not running, or has not recovered"}

      - alert: SkuaActorsRestarting
        expr: increase(skua_actor_restarts_total[10m]) > 3
        labels: {severity: warning}
        annotations: {summary: "Actors keep crashing; `skua control` shows which, and why"}

      - alert: SkuaRequestsFailing
        expr: >
          sum by (instance) (rate(skua_http_requests_total{code=~"5..", route!="/health"}[5m]))
          / sum by (instance) (rate(skua_http_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "More than 1% of requests fail"}

      - alert: SkuaSearchSlow
        expr: >
          histogram_quantile(0.99, sum by (instance, le)
            (rate(skua_http_request_duration_seconds_bucket{route="/find/v1/{site}"}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "1% of searches take more than 100 ms"}

      - alert: SkuaRecordsRejected
        expr: >
          sum by (instance, site) (rate(skua_records_total{outcome="rejected"}[15m]))
          / sum by (instance, site) (rate(skua_records_total[15m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.site }} rejects more than 5% of its records; see `skua batches causes`"}

      - alert: SkuaSinkDown
        expr: skua_sink_up == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The sink {{ $labels.sink }} of {{ $labels.site }} is down"}

      - alert: SkuaSinkBehind
        expr: skua_sink_lag_seconds > 600 and skua_sink_paused == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The sink {{ $labels.sink }} of {{ $labels.site }} is more than 10 minutes behind"}

      - alert: SkuaJobFailing
        expr: skua_job_failures >= 3
        labels: {severity: warning}
        annotations: {summary: "The job {{ $labels.name }} of {{ $labels.site }} keeps failing"}

      - alert: SkuaDiskFilling
        expr: >
          skua_disk_free_bytes / skua_disk_size_bytes < 0.05
          or predict_linear(skua_disk_free_bytes[1h], 4 * 3600) < 0
        for: 15m
        labels: {severity: critical}
        annotations: {summary: "The data folder's disk is nearly full, or will be within 4 hours"}
