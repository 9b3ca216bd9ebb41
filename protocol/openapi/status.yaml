tag:
  name: Status
  description: A batch's way through the services.

paths:
  /streaming-status/v1/{site}/{trackingId}:
    get:
      id: getStatus
      summary: Show how far a batch has come
      scopes: [read, ingest]
      reply: BatchStatus

schemas:
  ServiceStatus:
    fields:
      service: string. `ingest`, `engine`, `view`, or a sink's name.
      state: pending|done
      items: integer. The records that were received (`ingest`), accepted (`engine`) or changed (the rest).
      millis: number or null. From the batch's arrival until this service had it. Null if that is not known.
    example: {service: find, state: done, items: 1, millis: 0.6}
