---
# A route for the rules of alerts.yml. Put your own receivers in place of the two webhooks.
route:
  receiver: queue
  group_by: [alertname, instance]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 24h
  routes:
    - matchers: ['severity="critical"']
      receiver: pager
      repeat_interval: 4h

receivers:
  - name: pager
    webhook_configs:
      - {url: "http://pager.example.com/hook", send_resolved: false}
  - name: queue
    webhook_configs:
      - {url: "http://queue.example.com/hook", send_resolved: false}
