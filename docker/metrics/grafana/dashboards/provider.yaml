apiVersion: 1
providers:
  - name: Rehearse
    type: file
    options: { path: /etc/grafana/provisioning/dashboards }
