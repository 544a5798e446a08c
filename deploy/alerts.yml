# Prometheus rules. The scrape job must be called orderonce.
groups:
  - name: orderonce
    rules:
      - alert: OrderOnceDown
        expr: up{job="orderonce"} == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. Check the process, and the scrape's API key."

      - alert: OrderOnceDatabaseDown
        expr: orderonce_database_up == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot reach its database, and answers 503."

      - alert: OrderOnceOrdersFailing
        expr: >
          sum(rate(orderonce_requests_total{method="POST", route="/orders", outcome=~"unavailable|internal|in_progress"}[5m]))
          / sum(rate(orderonce_requests_total{method="POST", route="/orders"}[5m])) > 0.02
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Over 2% of orders are told to try again. Look at the queue depth, the pool and the log.

      - alert: OrderOnceOrdersSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(orderonce_request_duration_seconds_bucket{method="POST", route="/orders"}[5m]))) > 1
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: One order in a hundred takes over a second. Look for held locks or a slow disk.

      - alert: OrderOnceEventsLate
        # Events that nobody asks for wait up to one --sweep-interval, so keep this above it.
        expr: max by (work) (orderonce_backlog_age_seconds{work=~"events|webhooks"}) > 900
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "The oldest of the waiting {{ $labels.work }} is over 15 minutes old."

      - alert: OrderOnceSweeperBehind
        expr: max(orderonce_backlog_age_seconds{work="sweep"}) > 3600
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: Clean-up is over an hour behind. Orders are safe, and the database is growing.

      - alert: OrderOnceRedisUnused
        # A healthy Redis is distrusted for one --duplicate-window after it starts.
        expr: rate(orderonce_redis_fallbacks_total[5m]) > 0
        for: 30m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} has had the database decide duplicates for half an hour. Check Redis."
