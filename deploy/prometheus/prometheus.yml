global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: landpulse
    # A service's name resolves to every one of its replicas.
    dns_sd_configs:
      - names: [ingest, features, classifier, patterns, fusion, api]
        type: A
        port: 8000
        refresh_interval: 15s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: role
    # docker-compose.yml puts LANDPULSE_READ_TOKEN there. A map that has none ignores it.
    authorization: {credentials_file: /run/landpulse-read-token}
