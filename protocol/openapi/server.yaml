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

  /openapi.json:
    get:
      id: getDescription
      summary: Show this description
      scopes: [ingest, read, find, signals, feeds]
      reply:
        is: object. An OpenAPI 3.1 document.
        example: {openapi: 3.1.0, info: {title: Skua, version: 0.1.0}, paths: {}}
