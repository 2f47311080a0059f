apiVersion: 1
providers:
  - name: landpulse
    folder: Landpulse
    type: file
    options: {path: /etc/grafana/provisioning/dashboards}
