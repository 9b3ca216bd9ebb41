tag:
  name: Files
  description: >-
    Importing a file that is sent, and dataflows. A dataflow reads the new files in a folder or under a bucket prefix,
    once or on a schedule.

placeholders:
  name: {is: string. The dataflow's name., example: prices}

paths:
  /imports/v1/{site}:
    post:
      id: importFile
      summary: Import a file
      description: As `skua import` does, so it sets up an empty site and defines new columns.
      scopes: [admin]
      query:
        name?: {is: string. The file's name. Its content decides its format., example: prices.csv}
        itemType?: ItemType
        snapshotId?: SnapshotId. By default the active one.
        method?: columns|replace|patch. `columns` replaces the properties that the file has columns for.
        sync?: boolean. Deletes the items that the file does not have.
        force?: boolean. Lifts the guard of a sync.
        dryRun?: {is: boolean. Only shows what would change., example: true}
        mapping?: MappingReference
        options?: string. `FileOptions`, as JSON text.
      body:
        application/octet-stream:
          type: string
          format: binary
          example: |
            id,price
            oat-milk,1.69
      reply: Import
      responses:
        409: The snapshot is archived.

  /dataflows/v1/{site}:
    get:
      id: listDataflows
      summary: List the dataflows
      scopes: [admin]
      paged: true
      reply:
        page:
          dataflows: Dataflow[]

  /dataflows/v1/{site}/{name}:
    put:
      id: putDataflow
      summary: Define a dataflow, and start a run
      description: A site's own administrator may name only places within the setting `dataflows.sources`.
      scopes: [admin]
      body: DataflowRequest
      reply: Dataflow
    get:
      id: getDataflow
      summary: Show a dataflow
      scopes: [admin]
      reply: Dataflow
    delete:
      id: deleteDataflow
      summary: Delete a dataflow
      description: Its files and runs are forgotten. What it wrote stays.
      scopes: [admin]
      reply: Named

  /dataflows/v1/{site}/{name}/runs:
    post:
      id: runDataflow
      summary: Run a dataflow now, and wait
      scopes: [admin]
      reply: DataflowRun
      responses:
        409: The run has failed, and will be tried again.
    get:
      id: listDataflowRuns
      summary: List a dataflow's last 200 runs
      scopes: [admin]
      paged: true
      reply:
        page:
          runs: DataflowRun[]

  /dataflows/v1/{site}/{name}/files:
    get:
      id: listDataflowFiles
      summary: List the files that a dataflow has read
      scopes: [admin]
      paged: true
      query:
        state?: all|failed
      reply:
        page:
          files: DataflowFile[]

schemas:
  Import:
    fields:
      counts: FileCounts
      errors: FileError[]. The first 100.
      problems: string[]. Why it stopped, or a sync did not finish.
      notes: string[]. The choices that were made.
      defined: string{}. The types of the new properties.
      failedBatches: TrackingId[]
      trackingId?: TrackingId. The last batch's.
      columns: ImportedColumn[]
      examples?:
        description: In a dry run, the first ids.
        fields:
          added: string[]
          changed: string[]
          deleted: string[]
      samples?: object[]. In a dry run, the first records as they would be sent.
    example:
      counts: {received: 1, changed: 1, unchanged: 0, stale: 0, deleted: 0, rejected: 0}
      errors: []
      problems: []
      notes: []
      defined: {}
      failedBatches: []
      columns: [{column: price, records: 1, property: price, type: decimal, isNew: false}]
  ImportedColumn:
    fields:
      column: string
      records: integer. Those that have a value in it.
      property: string or null. Null if it is left out.
      type?: string
      isNew: boolean
  DataflowRequest:
    only: &definition
      source: string. A folder's absolute path on the server, or a `file://`, `s3://` or `gs://` address.
      target:
        anyOf: [DataflowTarget, {type: string, const: signals}]
      mapping?: MappingReference
      schedule?: Schedule. Without it, the dataflow runs once.
      include?: string[] or string. Patterns such as `*.csv`.
      maxFiles?: {is: integer. The most files in one run., minimum: 1}
      settle?: Duration. How long a file must have stayed as it is, up to 30m.
      options?: FileOptions
    example: &prices
      source: /srv/feeds/prices
      target: {itemType: product, method: PATCH}
      schedule: {every: 15m}
  DataflowTarget:
    only:
      itemType: ItemType
      method?: PUT|PATCH|DELETE. Without it, a record replaces the properties that its file has columns for.
      sync?: boolean. Whether the files that are new together are the whole catalog.
      force?: boolean. Lifts the guard of a sync.
  FileOptions:
    description: Those of `skua import`.
    only:
      id?: string. The column that identifies an item.
      map?: string{}. Properties, by column.
      regionColumn?: string. The column that names a store, in a file of offers.
      decimalMark?: point|comma
      dateOrder?: dmy|mdy
      listSeparator?: string
      encoding?: string
      delimiter?: string
      sheet?: string
      records?: string. Where the records are in a JSON object.
  Dataflow:
    fields:
      name: string
      <<: *definition
      state: running|retrying|waiting|idle|done|failed
      job: string. The scheduled job that runs it.
      nextRun?: Time
      error?: string. Why it is retrying.
      lastRun?: DataflowRun
    example: {name: prices, <<: *prices, state: idle, job: dataflow.prices, nextRun: "2027-01-04T09:45:00Z"}
  DataflowRun:
    description: Each list has the first 100, and none is in a dataflow's `lastRun`.
    fields:
      run: integer
      state: RunState
      started: Time
      finished?: Time
      millis?: integer
      files: integer
      failedFiles: integer
      remainingFiles: integer
      counts: FileCounts
      message: string
      errors?: FileError[]
      failedBatches?: TrackingId[]
      notes?: string[]. The choices that were made, such as of columns.
    example:
      run: 1
      state: succeeded
      started: "2027-01-04T09:30:00Z"
      files: 1
      failedFiles: 0
      remainingFiles: 0
      counts: &counts {received: 52, changed: 2, unchanged: 50, stale: 0, rejected: 0}
      message: "1 file, 52 records: 2 changed"
  FileCounts:
    fields:
      received: integer
      changed: integer
      unchanged: integer
      stale: integer
      rejected: integer
      deleted?: integer. By a sync.
      added?: integer. In a dry run, how many of the changed items would be new.
  FileError:
    fields:
      file: string
      line?: integer
      id?: string
      property?: string
      code: string
      message: string
  DataflowFile:
    fields:
      file: string
      state: read|failed|reading
      run: integer
      bytes: integer
      counts: FileCounts
      error?: string
    example: {file: monday.csv, state: read, run: 1, bytes: 1204, counts: *counts}
