rule_files: [../../deploy/prometheus-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="botplatform", instance="a"}', values: "1x10 0x10"}
      - {series: 'botplatform_alerts{kind="dispatcher_dead", instance="a"}', values: "0x4 1x5"}
      - {series: 'botplatform_alerts{kind="dispatcher_dead", instance="b"}', values: "0x4 1x5"}
    alert_rule_test:
      - {eval_time: 3m, alertname: BotplatformNotWorking, exp_alerts: []}
      - {eval_time: 8m, alertname: BotplatformUnreachable, exp_alerts: []}
      - {eval_time: 8m, alertname: BotplatformNeedsAPerson, exp_alerts: []}
      - eval_time: 8m
        alertname: BotplatformNotWorking
        exp_alerts:
          - exp_labels: {severity: page, kind: dispatcher_dead}
            exp_annotations: {summary: "Jobs are not starting (dispatcher_dead). Run `botplatform status`."}
      - eval_time: 15m
        alertname: BotplatformUnreachable
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "No console responds, or PostgreSQL is down."}
