apiVersion: 1
providers:
  - name: Querist
    type: file
    options: {path: /etc/grafana/dashboards}
