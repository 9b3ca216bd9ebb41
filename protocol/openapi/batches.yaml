tag:
  name: Failed batches
  description: >-
    Each rejected record is kept as it came, until it is replayed or discarded. Failed signals need `read` to be seen.

placeholders:
  id: {is: string. The replay's id., example: "1"}

paths:
  /batches/v1/{site}:
    get:
      id: listBatches
      summary: List the batches that had rejected records
      scopes: [read, ingest]
      paged: true
      query:
        status?: failed|settled|all. `settled` ones were replayed or discarded.
        <<: &filter
          from?: LooseTime. Batches that came then or later.
          to?: LooseTime. Batches that came before.
          client?: {is: "string. A client's id, or `admin`.", minLength: 1}
          itemType?: BatchType
          reason?: {is: "string. `CODE` or `PROPERTY:CODE`, of a record's latest error.", minLength: 1}
          property?: {is: string. The first half of `reason`., minLength: 1}
          code?: {is: string. The second half of `reason`., minLength: 1}
      reply:
        page:
          batches: BatchSummary[]
    delete:
      id: discardFailed
      summary: Discard failed records
      scopes: [admin]
      query:
        <<: *filter
        all?: {is: boolean. Needed if there is no filter., example: true}
        dryRun?: &dry {is: boolean. Only counts., example: true}
      reply: Discarded

  /batches/v1/{site}/causes:
    get:
      id: listCauses
      summary: Count failed records by cause
      scopes: [read, ingest]
      query:
        <<: *filter
        samples?: {is: integer. Records to show for each cause., minimum: 0, maximum: 20, default: 3}
        limit?: {is: integer, minimum: 1, maximum: 100, default: 20}
        cursor?: Cursor
      reply:
        page:
          records: {is: integer, example: 1}
          batches: {is: integer, example: 1}
          causes: Cause[]. The commonest first.

  /batches/v1/{site}/failed:
    get:
      id: downloadFailed
      summary: Download failed records
      scopes: [read, ingest]
      query: *filter
      reply: &lines
        application/x-ndjson:
          is: string. A `FailedRecord` a line.
          format: binary
          example: |
            {"id":"rye-bread","price":"free","_errors":[{"line":1,"record":1,"code":"wrong_type","message":"..."}]}

  /batches/v1/{site}/{trackingId}:
    get:
      id: getBatch
      summary: Show what became of a batch's rejected records
      scopes: [read, ingest]
      reply: BatchSummary
    delete: &discard
      id: discardBatch
      summary: Discard a batch's failed records
      scopes: [admin]
      query:
        <<: *filter
        dryRun?: *dry
      reply: Discarded

  /batches/v1/{site}/{trackingId}/failed:
    get:
      id: downloadBatch
      summary: Download a batch's failed records
      scopes: [read, ingest]
      query: *filter
      reply: *lines
    delete:
      <<: *discard
      id: discardBatchRecords

  /batches/v1/{site}/replays:
    post:
      id: startReplay
      summary: Replay failed records
      description: >-
        With neither `batches` nor `filter`, all that have failed so far. A replayed record never overwrites a value
        that was written after it first came.
      scopes: [admin]
      bodyIsOptional: true
      body: ReplayRequest
      reply: Replay
      responses:
        409: 100 replays are running or paused.
    get:
      id: listReplays
      summary: List the replays
      scopes: [read]
      paged: true
      reply:
        page:
          replays: Replay[]

  /batches/v1/{site}/replays/{id}:
    get:
      id: getReplay
      summary: Show a replay's progress
      scopes: [read]
      reply: Replay
    patch:
      <<: &steer
        scopes: [admin]
        reply: Replay
        responses:
          409: The replay has ended.
      id: setReplayRate
      summary: Change a replay's rate
      body:
        only:
          rate: Rate

  /batches/v1/{site}/replays/{id}/pause:
    post: {<<: *steer, id: pauseReplay, summary: Pause a replay}

  /batches/v1/{site}/replays/{id}/resume:
    post: {<<: *steer, id: resumeReplay, summary: Resume a replay}

  /batches/v1/{site}/replays/{id}/cancel:
    post: {<<: *steer, id: cancelReplay, summary: Cancel a replay}

schemas:
  BatchType: product|category|content|region|signals
  Rate:
    is: integer. The most records a second. 0 is no limit.
    format: int64
    minimum: 0
    example: 2
  FailureFilter:
    only: *filter
  BatchSummary:
    description: The members from `client` on are there only if it had rejected records.
    fields: &batch
      trackingId: TrackingId
      time?: Time
      snapshotId?: SnapshotId
      itemType: BatchType
      counts: Counts. As they were at ingest.
      client?: string. A client's id, or `admin`.
      method?: PUT|PATCH|DELETE|POST
      mapping?: string
      status?: failed|replayed|discarded
      failed?: integer. The records that are left.
      inObjectStorage?: integer. How many of those have moved to object storage.
      discarded?: integer
      replayed?: Counts
      replayId?: string. The last replay that took any.
      reasons?: Reason[]
    example:
      trackingId: b9e31120f2fc-14
      time: "2027-01-04T09:30:00Z"
      snapshotId: s2
      itemType: product
      counts: {received: 3, changed: 2, unchanged: 0, stale: 0, rejected: 1}
      client: admin
      method: PUT
      status: failed
      failed: 1
      reasons: [{property: price, code: wrong_type, count: 1}]
  BatchStatus:
    fields:
      state: pending|done
      services: ServiceStatus[]
      <<: *batch
  Reason:
    fields:
      property: string
      code: string
      count: integer
  Cause:
    fields:
      property: string
      code: string
      count: integer. Records.
      batches: integer
      since: Time
      latest: Time
      message?: string. That of the first sample.
      samples: FailedRecord[]
      samplesError?: string. Why there are no samples.
    example: {property: price, code: wrong_type, count: 1, batches: 1, since: "2027-01-04T09:30:00Z",
              latest: "2027-01-04T09:30:00Z", samples: []}
  FailedRecord:
    description: The record as it came, and its error.
    fields:
      _errors: Rejection[]
      _raw?: string. The text, if it is no JSON object.
      _rawBase64?: string. The bytes, if they are not UTF-8.
    additionalProperties: true
  Discarded:
    fields:
      discarded: integer. Records.
      batches: integer
    example: {discarded: 1, batches: 1}
  ReplayRequest:
    only:
      batches?: {is: "TrackingId[]", minItems: 1, maxItems: 10000}
      filter?: FailureFilter
      mapping?: string. `NAME` or `NAME@VERSION`, in place of each batch's own. An empty one is none.
      snapshotId?: SnapshotId. In place of each batch's own.
      rate?: Rate
      dryRun?: boolean. Counts what would happen, on a private copy.
    example: {filter: {reason: "price:wrong_type"}, mapping: fix-price, rate: 1}
  Replay:
    fields:
      id: string
      state: running|paused|cancelled|done|failed
      dryRun: boolean
      created: Time
      ended?: Time
      mapping?: string
      snapshotId?: SnapshotId
      rate?: Rate
      error?: string. Why it has failed, or is waiting to try again.
      total: integer. The records that it is to take.
      counts: Counts. Those that failed again are `rejected`.
      reasons: Reason[]
      errors: Rejection[]. The first 100.
    example:
      id: "1"
      state: done
      dryRun: false
      created: "2027-01-04T09:30:00Z"
      mapping: fix-price@1
      total: 1
      counts: {received: 1, changed: 1, unchanged: 0, stale: 0, rejected: 0}
      reasons: []
      errors: []
