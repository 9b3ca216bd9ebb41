# For `promtool test rules`: no rule fires for a sound server, and each does for a troubled one.
rule_files: [../../config/prometheus-rules.yaml]
tests:
  - name: sound
    interval: 1m
    input_series:
      - {series: 'up{job="skua"}', values: 1x30}
      - {series: 'skua_site_up{site="a"}', values: 1x30}
      - {series: 'skua_actor_restarts_total{site="a"}', values: 0x20 1x9}
      - {series: 'skua_http_requests_total{code="200"}', values: 0+1000x30}
      - {series: 'skua_http_requests_total{code="503"}', values: 0+1x30}
      - {series: 'skua_http_request_duration_seconds_bucket{route="/find/v1/{site}",le="0.05"}', values: 0+999x30}
      - {series: 'skua_http_request_duration_seconds_bucket{route="/find/v1/{site}",le="1"}', values: 0+1000x30}
      - {series: 'skua_http_request_duration_seconds_bucket{route="/find/v1/{site}",le="+Inf"}', values: 0+1000x30}
      - {series: 'skua_records_total{site="a",outcome="changed"}', values: 0+1000x30}
      - {series: 'skua_records_total{site="a",outcome="rejected"}', values: 0+10x30}
      - {series: 'skua_sink_up{site="a",sink="postgres"}', values: 1x30}
      - {series: 'skua_sink_lag_seconds{site="a",sink="postgres"}', values: 900x30}
      - {series: 'skua_sink_paused{site="a",sink="postgres"}', values: 1x30}
      - {series: 'skua_job_failures{site="a",name="feeds.delta"}', values: 1x30}
      - {series: skua_disk_size_bytes, values: 1000x30}
      - {series: skua_disk_free_bytes, values: 500x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: troubled
    interval: 1m
    input_series:
      - {series: 'up{job="skua"}', values: 0x30}
      - {series: 'skua_site_up{site="a"}', values: 0x30}
      - {series: 'skua_actor_restarts_total{site="a"}', values: 0+1x30}
      - {series: 'skua_http_requests_total{code="200"}', values: 0+1000x30}
      - {series: 'skua_http_requests_total{code="503"}', values: 0+50x30}
      - {series: 'skua_http_request_duration_seconds_bucket{route="/find/v1/{site}",le="0.05"}', values: 0+900x30}
      - {series: 'skua_http_request_duration_seconds_bucket{route="/find/v1/{site}",le="1"}', values: 0+1000x30}
      - {series: 'skua_http_request_duration_seconds_bucket{route="/find/v1/{site}",le="+Inf"}', values: 0+1000x30}
      - {series: 'skua_records_total{site="a",outcome="changed"}', values: 0+1000x30}
      - {series: 'skua_records_total{site="a",outcome="rejected"}', values: 0+100x30}
      - {series: 'skua_sink_up{site="a",sink="postgres"}', values: 0x30}
      - {series: 'skua_sink_lag_seconds{site="a",sink="postgres"}', values: 900x30}
      - {series: 'skua_sink_paused{site="a",sink="postgres"}', values: 0x30}
      - {series: 'skua_job_failures{site="a",name="feeds.delta"}', values: 3x30}
      - {series: skua_disk_size_bytes, values: 1000x30}
      - {series: skua_disk_free_bytes, values: 500-5x30}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 30m
        exp_samples: [{labels: '{}', value: 10}]
