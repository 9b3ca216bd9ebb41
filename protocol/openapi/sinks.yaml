tag:
  name: Sinks
  description: The services that follow a site's snapshots. One that is slow, paused or down only falls behind.

placeholders:
  name: {is: "string. `find`, `storage`, or if it is set up `postgres`, `kafka` or `opensearch`.", example: find}

paths:
  /control/v1/{site}/sinks:
    get:
      id: listSinks
      summary: Show each sink's state and lag
      scopes: [admin]
      reply:
        fields:
          sinks: Sink[]

  /control/v1/{site}/sources:
    get:
      id: listSources
      summary: Show each Kafka source's state and offsets
      scopes: [admin]
      reply:
        fields:
          sources: Source[]

  /control/v1/{site}/sinks/{name}/set-aside:
    get:
      id: listSetAside
      summary: List the rows that a sink's service has refused
      scopes: [admin]
      paged: true
      reply:
        page:
          rows: SetAsideRow[]

  /control/v1/{site}/sinks/{name}/pause:
    post:
      <<: &command {scopes: [admin], reply: Sink}
      id: pauseSink
      summary: Pause a sink

  /control/v1/{site}/sinks/{name}/resume:
    post: {<<: *command, id: resumeSink, summary: Resume a sink}

  /control/v1/{site}/sinks/{name}/verify:
    post:
      id: verifySink
      summary: Compare a sink with the store
      scopes: [admin]
      reply: Findings

  /control/v1/{site}/sinks/{name}/resync:
    post:
      id: resyncSink
      summary: Compare a sink with the store, and mend it
      scopes: [admin]
      reply: Findings
      responses:
        409: It is paused.

  /control/v1/{site}/sinks/{name}/restart:
    post: {<<: *command, id: restartSink, summary: Start a sink again from durable state}

schemas:
  Sink:
    fields:
      name: string
      state: running|paused|down
      error?: string
      downSince?: Time or null
      lag:
        fields:
          items: integer. The changed items that it lacks.
          since: Time or null. The oldest of those changes.
      overtaken: boolean. Whether it resyncs because the log was trimmed past its cursor.
      setAside: integer. The rows that its service refused.
    example: {name: find, state: running, lag: {items: 0, since: null}, overtaken: false, setAside: 0}
  Source:
    fields:
      name: string
      topic: string
      state: running|waiting
      error?: string. Why it waits.
      waitingSince?: Time or null
      behind: integer. The messages that it has yet to take.
      offsets: integer{}. The next one, by partition.
      counts: Counts
    example: {name: prices, topic: prices, state: running, behind: 0, offsets: {"0": 3},
              counts: {received: 3, changed: 2, unchanged: 1, stale: 0, rejected: 0}}
  SetAsideRow:
    description: The other members are the row's key.
    fields:
      snapshotId: SnapshotId
      table: string
      reason: string
      time: Time
    additionalProperties: string
    example: {snapshotId: s2, table: products, id: oat-milk, reason: violates a check constraint,
              time: "2027-01-04T09:30:00Z"}
  Findings:
    fields:
      name: string
      compared: integer
      differing: integer
      differences: SinkDifference[]. The first 1000.
    example: {name: find, compared: 77, differing: 0, differences: []}
  SinkDifference:
    fields:
      snapshotId: SnapshotId
      itemType: ItemType
      id: string
      kind: missing|different|extra|set_aside
