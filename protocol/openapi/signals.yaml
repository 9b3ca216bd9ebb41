tag:
  name: Signals
  description: What shoppers do. Signals are kept as Parquet, and search learns from them.

paths:
  /signals/v1/{site}:
    post: &post
      id: postSignals
      summary: Post signals
      description: >-
        200 means that they are on disk. A bad signal fails alone, so check `counts.rejected`. A repeated `id` counts
        once.
      scopes: [signals, ingest]
      query:
        mapping?: MappingReference
        wait?: find|all. `all` holds the reply until the signals are in a Parquet file.
        commit?: &unused string. Accepted from clients of Lucidworks Fusion, and has no effect.
        commitWithin?: *unused
        async?: *unused
        pipeline?: *unused
      headers:
        Idempotency-Key?: string. Gives each signal without an id one that a retry repeats.
      body: Signal[] or Signal. JSON Lines will do too.
      reply: WriteResult
    get:
      id: describeSignals
      summary: Count the stored rows, files and bytes
      scopes: [read]
      reply:
        fields:
          buffered: {is: integer. Signals that are on disk but in no file yet., example: 0}
          signals: LakeTable
          catalog: LakeTable. The catalog's history.

  /api/signals/{site}:
    post: {<<: *post, id: postFusionSignals, summary: Post signals at Fusion's address}

  /api/apps/{app}/signals/{site}:
    placeholders:
      app: {is: string. Ignored., example: shop}
    post: {<<: *post, id: postFusionAppSignals, summary: Post signals at the address of a Fusion app}

  /signals/v1/{site}/schema:
    put:
      id: extendSignalSchema
      summary: Add columns
      description: It changes only what it names. The body may be YAML too.
      scopes: [admin]
      body:
        only:
          fields?: &columns
            anyOf: ["ColumnRequest{}", object, "object[]"]
            description: By name, or as the fields of an Avro record.
          schema?: *columns
          mapping?: &members
            is: object. Columns, by the dotted path of a member. Null removes one.
            additionalProperties: string or null
          jsonToAvroMapping?: *members
        example: {fields: {device: {type: string, default: desktop}}, mapping: {visitor: user_id}}
      reply: SignalSchema
      responses:
        409: A column's type cannot change.
    get:
      id: getSignalSchema
      summary: Show the columns
      scopes: [read, ingest]
      reply: SignalSchema

  /signals/v1/{site}/users/{id}:
    placeholders:
      id: {is: string. A `user_id`., example: ann}
    delete: &erase
      id: eraseUser
      summary: Erase a user's signals
      description: From the log, the files, failed batches and all that was learned. If it gets no 200, send it again.
      scopes: [admin]
      reply: Erasure

  /signals/v1/{site}/sessions/{id}:
    placeholders:
      id: {is: string. A `session`., example: visit-81}
    delete: {<<: *erase, id: eraseSession, summary: Erase a session's signals}

schemas:
  Signal:
    fields:
      id?: string or number. Skua makes one if there is none.
      type: string. Such as `click`, `cart` or `purchase`.
      timestamp?: string or integer. ISO 8601, or milliseconds since 1970. By default the time of arrival.
      params?: SignalParams
    additionalProperties: true
    example: {type: click, params: {query: milk, doc_id: oat-milk, user_id: ann, session: visit-81}}
  SignalParams:
    description: A member that has no column is kept in the column `params`.
    fields:
      query?: string
      doc_id?: string. The item.
      user_id?: string
      session?: string
      queryId?: string. From the reply to the search.
      count?: {is: integer, minimum: 0, maximum: 1000000000}
    additionalProperties: true
  ColumnRequest:
    fields:
      type: string. `string`, `long`, `double`, `decimal`, `boolean`, `timestamp`, `array` or `json`.
      required?: boolean
      default?: any
  Column:
    fields:
      type: string
      required: boolean
      default?: any
  SignalSchema:
    fields:
      fields: Column{}. By name.
      mapping: string{}. Columns, by the dotted path of a member.
    example:
      fields: {type: {type: string, required: true}, device: {type: string, required: false, default: desktop}}
      mapping: {visitor: user_id}
  LakeTable:
    fields:
      raw: LakeFiles
      compacted: LakeFiles
  LakeFiles:
    fields:
      files: integer
      rows: integer
      bytes: integer
    example: {files: 1, rows: 952, bytes: 33410}
  Erasure:
    fields:
      erased: integer
      failedRecords: integer. Rejected signals that were erased too.
    example: {erased: 14, failedRecords: 0}
