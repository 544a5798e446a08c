# promtool test rules deploy/alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: a healthy shop with many refusals raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="orderonce"}', values: 1x60 }
      - { series: orderonce_database_up, values: 1x60 }
      - { series: 'orderonce_requests_total{method="POST",route="/orders",outcome="ok"}', values: 0+1000x60 }
      - { series: 'orderonce_requests_total{method="POST",route="/orders",outcome="out_of_stock"}', values: 0+1000x60 }
      - { series: 'orderonce_requests_total{method="POST",route="/orders",outcome="unavailable"}', values: 0+1x60 }
      - { series: 'orderonce_request_duration_seconds_bucket{method="POST",route="/orders",le="1"}', values: 0+2000x60 }
      - { series: 'orderonce_request_duration_seconds_bucket{method="POST",route="/orders",le="+Inf"}', values: 0+2001x60 }
      - { series: 'orderonce_backlog_age_seconds{work="webhooks"}', values: 2x60 }
      - { series: 'orderonce_backlog_age_seconds{work="sweep"}', values: 60x60 }
      - { series: orderonce_redis_fallbacks_total, values: 0+100x5 500x55 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: [] }

  - name: each trouble raises its alert
    interval: 1m
    input_series:
      - { series: 'up{job="orderonce"}', values: 0x60 }
      - { series: orderonce_database_up, values: 0x60 }
      - { series: 'orderonce_requests_total{method="POST",route="/orders",outcome="ok"}', values: 0+1000x60 }
      - { series: 'orderonce_requests_total{method="POST",route="/orders",outcome="unavailable"}', values: 0+50x60 }
      - { series: 'orderonce_request_duration_seconds_bucket{method="POST",route="/orders",le="1"}', values: 0+900x60 }
      - { series: 'orderonce_request_duration_seconds_bucket{method="POST",route="/orders",le="10"}', values: 0+1050x60 }
      - { series: 'orderonce_request_duration_seconds_bucket{method="POST",route="/orders",le="+Inf"}', values: 0+1050x60 }
      - { series: 'orderonce_backlog_age_seconds{work="webhooks"}', values: 0+60x60 }
      - { series: 'orderonce_backlog_age_seconds{work="sweep"}', values: 3000+60x60 }
      - { series: orderonce_redis_fallbacks_total, values: 0+100x60 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="OrderOnceDown"}', value: 1 }
          - { labels: '{alertname="OrderOnceDatabaseDown"}', value: 1 }
          - { labels: '{alertname="OrderOnceOrdersFailing"}', value: 1 }
          - { labels: '{alertname="OrderOnceOrdersSlow"}', value: 1 }
          - { labels: '{alertname="OrderOnceEventsLate"}', value: 1 }
          - { labels: '{alertname="OrderOnceSweeperBehind"}', value: 1 }
          - { labels: '{alertname="OrderOnceRedisUnused"}', value: 1 }
