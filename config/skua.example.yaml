# Settings for `skua serve --config FILE`, each with its default. Every key is optional, and an unknown one is
# an error. ${NAME} in a value reads the environment.

# Where everything is stored. The default is $SKUA_DATA, else skua/ under $XDG_DATA_HOME or ~/.local/share.
# data: /var/lib/skua

listen: 127.0.0.1:7582
log_level: info          # debug, info, warn or error
log_format: auto         # json or text. auto is text on a terminal, and else json.

# PEM files: the certificate followed by its chain, and the key. With them the server speaks only HTTPS.
# tls: {cert: /etc/skua/cert.pem, key: /etc/skua/key.pem}

# A token for Prometheus, which reads /metrics and nothing else.
# metrics: {token: "${SKUA_METRICS_TOKEN}"}

token_age: 1h            # How long an OAuth access token lasts.
tombstone_age: 30d       # How long a deleted item's _version keeps older writes out.

guard:
  max_drop_percent: 20   # An activation or full sync that loses more products or offers needs force.

# How far back each site's deltas, history and status reach. Whichever is passed first applies.
log:
  max_age: 7d
  max_bytes: 1GiB

# Failed records move to object storage, where they can still be listed, downloaded and replayed.
batches:
  local_age: 1d
  local_bytes: 4GiB      # Past this much on a site's disk, compressed, the oldest move at any age.

# A checkpoint saves a snapshot, so that a restart replays less of the log.
checkpoint:
  after_bytes: 256MiB    # Save once this much would have to be replayed.
  every: 5s              # How often to save snapshots that are at rest, and to trim the log.

# For the long-lived find and signals keys that web pages hold.
browsers:
  origins: "*"           # Who may call Find from a page: "https://shop.example, https://m.shop.example".
  requests_per_second: 100  # For each key, from each address. 0 is no limit.
  burst: 1000            # How many more may come at once.
  address_header: ""     # Behind a proxy, the header in which it puts the caller's address: X-Forwarded-For.
  daily_bytes_per_address: 64MiB  # Of signals that such keys may store.
  daily_bytes: 4GiB      # The same, for a whole site.
  shoppers_per_address: 3   # How many at one address can teach about the same item or query. 0 is no limit.

# A WebSocket is closed if its peer takes longer than this.
sockets:
  token_within: 5s       # To send its token, if the request had no Authorization header.
  ping_every: 20s        # A peer that is silent through three pings is closed.
  stalled_after: 10s     # To take one message, and as long again for each MiB of it.

audit:
  entries: 100000        # How many are kept for each site, and for the server itself.

# `every: never` runs a job only on request. `late_after` is its period, but from 5s to 1h.
jobs:
  feeds.snapshot: {every: 1d}
  feeds.delta: {every: 15m}
  feeds.expire: {every: 15m}
  batches.archive: {every: 15m}
  quality.check: {every: 15m}
  quality.reconcile: {every: 1d}
  signals.compact: {every: 15m}
  signals.aggregate: {every: 15m}

# Partners' files. docs/feeds.md has more.
feeds:
  keep: 7d               # How long deltas stay.
  anomaly_percent: 20    # A figure that moves by more from one snapshot to the next raises an alert.

# With no channel, alerts are only listed and logged. docs/alerts.md has more.
alerts:
  # slack_webhook: ${SLACK_WEBHOOK}
  # smtp:
  #   url: smtp://mail.example.com:587   # Or smtps://.
  #   from: Skua <skua@example.com>
  #   to: [ops@example.com]
  #   username: skua
  #   password: ${SMTP_PASSWORD}
  #   tls: auto          # A login on another machine needs TLS. Or required, or off.
  #   ca_file: /etc/ssl/private-ca.pem
  timeout: 10s           # For one attempt to send.
  remind_every: 1d       # While an alert fires.
  down_after: 2s         # How long a sink may be down,
  behind_after: 10s      # or stand still while it lacks a change.
  catch_up_within: 15m   # How far behind it may be while it is moving, as in a bulk load.
  rejected: {within: 5m, records: 10, percent: 1}  # It takes both the count and the share.
  min_free_bytes: 256MiB

limits:
  body_bytes: 256MiB     # One request, after decompression.
  record_bytes: 16MiB
  nesting: 64
  id_bytes: 512
  properties: 50000      # In one collection.
  regions: 20000         # In one place snapshot.
  connections: 4096
  in_flight_bytes: 1GiB  # Request bodies held at once, over all connections, and as much again of replies.
  search_time: 5s
  at_once: 0             # Searches and pages that run at once, and as many batches. 0 is four for each core.
  queue_time: 1s         # How long one more may wait for its turn. A batch may wait ten times as long.
  idle_time: 2m          # For a connection to bring its next request's head.
  stall_time: 30s        # For each 64 KiB of a body or reply.

# Where partners reach this server, for the URLs that it signs. By default, each request's Host.
# public_url: https://catalog.example.com

# Feeds, signals and old failed batches. With no URL they go to storage/ in the data folder. docs/storage.md has more.
storage:
  # url: s3://bucket/prefix            # Or gs://bucket/prefix, or file:///folder.
  # endpoint: https://minio.internal   # For a service other than Amazon's or Google's.
  # public_endpoint: https://files.example.com  # That service, as partners reach it.
  # region: eu-west-1
  # access_key_id: ...                 # By default AWS_ACCESS_KEY_ID, and so on.
  # secret_access_key: ${S3_SECRET}
  # session_token: ...
  # ca_file: /etc/ssl/private-ca.pem
  # kms_key: alias/skua
  encryption: default    # As the bucket is set. Or AES256, or aws:kms.
  part_bytes: 8MiB       # A larger object is uploaded in parts of this size.
  timeout: 30s           # To connect, and for a transfer that stands still.
  retries: 3
  url_age: 1h            # How long a signed URL lasts.

# Shoppers' signals, and the catalog's history, as Parquet in object storage. docs/signals.md has more.
signals:
  record_searches: true       # Find's own, as signals of the type `response`.
  write_every: 5s             # How long a posted signal waits for its file.
  buffer_bytes: 4GiB          # For each site. Past it, as when the bucket is down for long, posts get 429.
  retention: forever          # Or a number of days, such as 400d.
  catalog_retention: forever

# Scheduled ingest of files. docs/dataflows.md has more.
dataflows:
  # sources: ["/srv/feeds/{site}", "s3://feeds/{site}"]  # Where a site's own admin may read. By default nowhere.
  files_per_run: 1500
  settle: 5s             # How long a file must have stayed as it is.
  file_bytes: 16GiB      # For one file, also once it is expanded.

# SQL over signals. Each query, report and job runs in a process of its own. docs/sql.md has more.
sql:
  time: 20s              # For a query or a report.
  job_time: 10m          # For signals.aggregate, and for each of a site's own jobs.
  memory: 1536MiB        # For each process.
  spill: 16GiB           # What each may keep on disk while it runs.
  rows: 100000           # In a reply.
  job_rows: 10000000     # In a job's table.
  at_once: 2             # Queries and reports, over all sites. One job runs beside them.

# Keeps a copy of the catalog in PostgreSQL, behind the views in the schema skua_SITE. Off unless there is a URL.
# postgres:
#   url: postgresql://skua:PASSWORD@localhost:5432/catalog

# Keeps a copy of the catalog in OpenSearch or Elasticsearch. Off unless there is a URL. docs/opensearch.md has more.
# opensearch:
#   url: https://localhost:9200
#   username: skua
#   password: PASSWORD
#   api_key: KEY         # Elasticsearch's encoded form, in place of those two.
#   ca_file: ca.pem      # In place of the system's authorities.
#   cert_file: skua.pem  # A client certificate, and its key.
#   key_file: skua.key
#   prefix: skua         # Of every index and alias.
#   fields: 1000         # The most that an index maps.
#   bulk_bytes: 4MiB     # In one request.
#   timeout: 1m          # For one request.

# Publishes deltas to Kafka, ingests upstream topics, and holds a cluster's logs. Off unless there are brokers.
# docs/kafka.md has more.
kafka:
  # brokers: kafka-1:9092,kafka-2:9092
  prefix: skua                      # Of Skua's own topics, groups and transactional ids.
  out_topic: streaming.engine.out   # Or none.
  # replicas: 3                     # Of the topics that Skua creates. By default one a broker, up to 3.
  # properties: {security.protocol: SASL_SSL, sasl.mechanism: PLAIN, sasl.username: skua, sasl.password: PASSWORD}
  # sources:
  #   - {topic: prices, site: default, target: {itemType: product, method: PATCH}}
  #   - {name: web, topic: clicks, target: signals, mapping: tracker}

# With this section the server is a node of a cluster, whose logs are in Kafka. See docs/cluster.md.
# cluster:
#   role: auto                        # Or frontend, which never becomes a site's writer.
#   advertise: http://10.0.0.5:7582   # Where the other nodes reach this one. By default where it listens.
#   ca_file: /etc/ssl/private-ca.pem  # For other nodes' https addresses.
#   checkpoint_every: 10m             # How often a site that has changed is copied to storage.url.
