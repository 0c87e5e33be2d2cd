---
argument_specs:
  main:
    short_description: Report availability, failure rates and repeat offenders
    description:
      - Reads only C(gate_history), and writes C(fleet-report.html), C(fleet-report.json) and C(fleet-report.csv). It
        contacts no host.
    options:
      fleet_report_month:
        description: The period as a month in the controller's zone, such as V(2026-12), V(last) or V(this).
        type: str
      fleet_report_since:
        description: The start of the period, such as V(7d) or V(2026-10-01). By default, 30 days before its end.
        type: raw
      fleet_report_until:
        description: The end of the period, in the same forms. A date means the start of that day. By default, now.
        type: raw
