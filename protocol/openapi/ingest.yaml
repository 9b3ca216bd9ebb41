tag:
  name: Ingest
  description: >-
    Writing items. Records apply in order, and a bad one fails alone: 200 means that the whole batch is on disk, so
    check `counts.rejected`.

paths:
  /streaming-ingest/v1/{site}/{itemType}:
    put:
      id: putItems
      summary: Create or replace items
      description: Replaces an item's own properties, and each kind of override that its record names.
      scopes: [ingest]
      query:
        <<: &batch
          snapshotId?: &snapshot SnapshotId. The snapshot to write to. By default the active one.
          wait?: &wait
            is: find|all. Holds the reply until Find, or every running sink, has the batch, for up to 30 s.
            example: find
          syncId?: &sync string. The full sync that this is part of.
          mapping?: MappingReference
        <<: &partial
          fields?: string. Replaces only these of the item's own properties, as `a,b`.
          fieldSet?: {is: integer. A stored list in place of `fields`., minimum: 1, maximum: 16777216}
        rejected?: &rejected >-
          boolean. Each record is `{id, property?, code, message, text}`, something that the sender could not read. It
          is kept as a failed record.
      headers: &once
        Idempotency-Key?: IdempotencyKey
      body: Batch
      reply: WriteResult
      responses: &refusals
        409: &closed No snapshot is active, the one named is archived, or the sync has finished.
        422: The `Idempotency-Key` was used for another request.
    patch:
      id: patchItems
      summary: Merge changes into items
      description: Each record is a JSON merge patch, in which `null` removes. An unknown id is a rejected record.
      scopes: [ingest]
      query:
        <<: *batch
        rejected?: *rejected
      headers: *once
      body:
        is: Batch
        example: [{id: oat-milk, price: 1.69, overrides: {region: {berlin: {properties: {stock: 40}}}}}]
      reply: WriteResult
      responses: *refusals
    get:
      id: openIngestSocket
      summary: Send batches over a WebSocket
      description: >-
        Each message is one batch, in any form that a body may have, and is answered in order. After 429 or 5xx the
        socket closes, so that no later batch overtakes one that must be sent again.
      scopes: [ingest]
      query:
        method?: PUT|PATCH
        <<: [*batch, *partial]
        idempotencyKey?: string. Batch N gets the `Idempotency-Key` `KEY/N`.
        firstBatch?: {is: integer. The first batch's number., minimum: 1, default: 1}
      websocket:
        client: Batch or TokenMessage or PingMessage
        server: Acknowledgement or Problem or PongMessage
      responses:
        426: The request is no WebSocket handshake.
        409: *closed

  /streaming-ingest/v1/{site}/{itemType}/{id}:
    placeholders:
      id: {is: ItemId, example: rye-bread}
    delete:
      id: deleteItem
      summary: Delete an item
      description: An unknown id counts as `unchanged`.
      scopes: [ingest]
      query:
        snapshotId?: *snapshot
        wait?: *wait
        syncId?: *sync
        _version?: Version
      headers: *once
      reply: WriteResult
      responses: *refusals

  /streaming-ingest/v1/{site}/{itemType}/rehearsals:
    post:
      id: rehearseItems
      summary: Count what a batch would change
      description: Writes nothing. Each record is compared with the catalog as it is now.
      scopes: [ingest]
      query: &in-snapshot
        snapshotId?: *snapshot
      body:
        application/octet-stream:
          is: string. A line `{patch?, fields?, definitions?}`, and then one record a line.
          format: binary
          example: |
            {"patch": true}
            {"id": "oat-milk", "price": 1.59}
      reply: Rehearsal
      responses: &inactive
        409: No snapshot is active, or the one named is archived.

  /streaming-ingest/v1/{site}/{itemType}/field-sets:
    post:
      id: createFieldSet
      summary: Store a list of properties for `fieldSet`
      scopes: [ingest]
      query: *in-snapshot
      body:
        only:
          fields: string[]
        example: {fields: [price, stock]}
      reply: Numbered
      responses: *inactive

  /streaming-ingest/v1/{site}/{itemType}/syncs:
    post:
      id: beginSync
      summary: Begin a full sync
      description: Send the whole feed with `syncId`, and then finish the sync.
      scopes: [ingest]
      query: *in-snapshot
      reply: Numbered
      responses: *inactive

  /streaming-ingest/v1/{site}/{itemType}/syncs/{id}/finish:
    placeholders:
      id: {is: string. The sync's id., example: "15"}
    post:
      id: finishSync
      summary: Finish a full sync
      description: Deletes each item that neither the sync's batches nor another PUT has named since it began.
      scopes: [ingest]
      query:
        snapshotId?: *snapshot
        wait?: *wait
        expect?: {is: integer. The least number of records that must have come., minimum: 0}
        force?: boolean. Lifts the guard against losing more than 20% of the items or offers.
      reply: SyncResult
      responses:
        409: Nothing was deleted. `code` is `guard`, `sync_incomplete`, `sync_unreadable` or `sync_finished`.

schemas:
  IdempotencyKey:
    is: string. Makes a retry safe, for at least a day.
    maxLength: 255
  Version:
    is: integer. Kept for each property. The highest wins, whatever the order of arrival.
    format: int64
  Batch:
    description: An array of records, one record, or an object of records by id. JSON Lines will do too.
    anyOf: ["Record[]", Record, "Record{}"]
    example:
      - id: rye-bread
        name: Rye bread
        price: 3.2
        categories: [bakery]
        overrides:
          lang: {de: {properties: {name: Roggenbrot}}}
          region: {berlin: {properties: {price: 2.9, stock: 8}}}
  Record:
    description: >-
      An item as it is written. Each property must be defined in the snapshot's collection; the commonest of a product
      are listed. A value is converted when nothing is lost, so a decimal may be sent as text.
    fields:
      id?: string or number. Needed, unless the body is keyed by id.
      name?: string or null
      description?: string or null
      brand?: string or null
      price?: number or string or null
      sale_price?: number or string or null
      currency?: string or null
      stock?: integer or null
      hidden?: boolean or null
      categories?: string[] or null. Ids.
      overrides?: Overrides
      _version?: Version
      _delete?: boolean. Deletes the item.
    additionalProperties: true
  Overrides:
    description: >-
      A value is looked up in the item, the sku, the region, and the sku within the region. The last that has it wins.
      In a patch, `null` removes an override or a kind.
    fields:
      sku?: Override{}. By variant.
      lang?: Override{}. By language.
      region?: RegionOverride{}. By store.
  Override:
    fields:
      properties?: object
  RegionOverride:
    fields:
      properties?: object
      sku?: Override{}
  StatusTracker:
    fields:
      trackingId: TrackingId
      trackingInstant: Time
  WriteResult:
    fields: &result
      statusTracker: StatusTracker
      cursor?: &cursor string. In a cluster, for `minCursor` on another node.
      counts: Counts
      errors: Rejection[]. The first 100.
      behind?: &behind string[]. With `wait`, the sinks that do not have the batch yet.
  Acknowledgement:
    description: A batch is on disk.
    fields:
      batch: {is: integer. Its number., example: 1}
      status: {type: integer, const: 200, example: 200}
      <<: *result
  Rehearsal:
    fields:
      counts: Counts
      added: integer. How many of the changed items would be new.
      addedIds: string[]. The first five.
      changedIds: string[]. The first five.
      errors: Rejection[]. The first 100.
    example:
      counts: {received: 1, changed: 1, unchanged: 0, stale: 0, rejected: 0}
      added: 0
      addedIds: []
      changedIds: [oat-milk]
      errors: []
  Numbered:
    fields:
      id: {is: string, example: "1"}
  SyncResult:
    fields:
      statusTracker: StatusTracker
      cursor?: *cursor
      received: {is: integer. The records that the sync was sent., example: 52}
      deleted: {is: integer, example: 1}
      behind?: *behind
