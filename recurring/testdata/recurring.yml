# One entry for each task, under its key.
nightly_report:
  kind: reports.build
  args:
    company: Café Zoë
    since: 2025-01-31
    pages: 12
  queue: reports
  schedule: every weekday at 9:30am
  time_zone: Europe/Paris
  no_overlap: true

usage:
  kind: billing.meter
  schedule: "*/5 * * * *"
  missed: all
  max_missed: 288
