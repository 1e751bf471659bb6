# Alert rules for botplatform's /metrics. docs/monitoring.md has the scrape configuration.
# Every console reports the same values, so each rule takes their maximum.
groups:
  - name: botplatform
    rules:
      # The one failure that the platform cannot report by itself.
      - alert: BotplatformUnreachable
        expr: absent(up{job="botplatform"} == 1)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No console responds, or PostgreSQL is down.

      - alert: BotplatformNotWorking
        expr: max by (kind) (botplatform_alerts{kind=~"dispatcher_dead|stalled|no_worker"}) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Jobs are not starting ({{ $labels.kind }}). Run `botplatform status`."

      - alert: BotplatformNeedsAPerson
        expr: max by (kind) (botplatform_alerts{kind!~"dispatcher_dead|stalled|no_worker"}) > 0
        for: 1m
        labels: {severity: ticket}
        annotations:
          summary: "An alert is active ({{ $labels.kind }}). Run `botplatform status`."

      - alert: BotplatformNeedsWorkers
        expr: max by (queue) (botplatform_queue_workers_to_add) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Queue {{ $labels.queue }} misses its target delay, and more workers would help."

      - alert: BotplatformAttemptsFailing
        expr: >
          max by (bot) (sum without (category) (rate(botplatform_failed_attempts_total[15m])))
          / max by (bot) (rate(botplatform_attempts_total[15m])) > 0.25
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Over a quarter of the attempts of {{ $labels.bot }} fail."

      - alert: BotplatformAlertsUndelivered
        expr: max(botplatform_alerts_undelivered) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: A destination in BOTPLATFORM_ALERT_URLS is not accepting messages.
