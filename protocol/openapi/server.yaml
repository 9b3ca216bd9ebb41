tag:
  name: Server
  description: The server as a whole.

paths:
  /health:
    get:
      id: getHealth
      summary: Tell whether the server is ready
      description: 200 once every site has recovered and Find is current, and 503 before.
      scopes: []
      reply:
        fields:
          status: {type: string, const: ok, example: ok}
          lagMillis?: integer. In a cluster, the most that a site on this node is behind.

  /metrics:
    get:
      id: getMetrics
      summary: Show the metrics, for Prometheus
      description: A site's administrator sees only that site's series. The setting `metrics.token` will do as a token too.
      scopes: [admin]
      reply:
        text/plain:
          is: string
          example: |
            skua_records_total{site="default",outcome="changed"} 77

  /openapi.json:
    get:
      id: getDescription
      summary: Show this description
      scopes: [ingest, read, find, signals, feeds]
      reply:
        is: object. An OpenAPI 3.1 document.
        example: {openapi: 3.1.0, info: {title: Skua, version: 0.1.0}, paths: {}}
