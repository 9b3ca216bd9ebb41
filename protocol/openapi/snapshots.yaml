tag:
  name: Snapshots
  description: >-
    A snapshot holds items. Writes to one that is `creating` reach only View; once it is `complete`, also its index and
    the sinks; once it is `active`, also production search, the site's deltas and partners.

placeholders:
  id: SnapshotId
  other: SnapshotId

paths:
  /streaming-snapshot/v1/{site}/snapshots:
    post:
      id: createSnapshot
      summary: Start a snapshot
      scopes: [admin]
      body:
        only:
          name: Name
          type: SnapshotType
          collections: SnapshotCollections
          from?: SnapshotId. A snapshot whose items to copy.
        example: {name: spring, type: product, collections: {product: c2, category: c3}, from: s2}
      reply: Snapshot
      responses:
        409: A collection is not published, or a copied value does not fit its definition.
    get:
      id: listSnapshots
      summary: List the snapshots
      scopes: [read, ingest]
      paged: true
      reply:
        page:
          snapshots: Snapshot[]

  /streaming-snapshot/v1/{site}/snapshots/{id}:
    get:
      id: getSnapshot
      summary: Show a snapshot
      scopes: [read, ingest]
      reply: Snapshot
    delete:
      id: deleteSnapshot
      summary: Delete a snapshot
      scopes: [admin]
      reply:
        fields:
          id: SnapshotId
      responses:
        409: It is active.

  /streaming-snapshot/v1/{site}/snapshots/{id}/diff/{other}:
    get:
      id: compareSnapshots
      summary: List the deltas that turn one snapshot into the other
      scopes: [read]
      paged: true
      query:
        responseStyle?: full|count
      reply: DifferencePage or DifferenceCounts

  /streaming-snapshot/v1/{site}/snapshots/{id}/complete:
    post:
      id: completeSnapshot
      summary: Have a snapshot indexed and sent to the sinks
      scopes: [admin]
      reply: Snapshot
      responses:
        409: It is active or archived.

  /streaming-snapshot/v1/{site}/snapshots/{id}/activate:
    post:
      id: activateSnapshot
      summary: Make a snapshot the live one
      description: >-
        One atomic switch for View and Find, which archives the snapshot that was active. Activating an archived one is
        a rollback.
      scopes: [admin]
      query:
        force?: &force boolean. Lifts the guard against losing more than 20% of the products or offers.
        carry?: {is: boolean. Whether live writes since it was created or archived are carried into it., default: true}
        dryRun?: boolean. Only counts what would change.
      reply: Activation
      responses:
        409: It is not complete, the guard has stopped it, or Find is paused.

  /streaming-snapshot/v1/{site}/snapshots/{id}/archive:
    post:
      id: archiveSnapshot
      summary: Close a snapshot to writes
      scopes: [admin]
      query:
        force?: *force
      reply: Snapshot
      responses:
        409: It is active, and the guard has stopped it.

schemas:
  SnapshotType: product|place
  SnapshotCollections:
    description: For a product snapshot `product`, `category` and perhaps `content`. For a place snapshot, `region`.
    only:
      product?: CollectionId
      category?: CollectionId
      content?: CollectionId
      region?: CollectionId
    example: {product: c2, category: c3}
  Snapshot:
    fields: &snapshot
      id: SnapshotId
      name: Name
      type: SnapshotType
      state: creating|complete|active|archive
      createdAt: Time
      collections: SnapshotCollections
      counts: {is: "integer{}. Items, by type.", example: {product: 52, category: 20}}
  Activation:
    fields:
      <<: *snapshot
      carried: Counts. Of the live writes that were carried into it.
      dryRun?: boolean
      changes?: DifferenceCounts. In a dry run.
      refusal?: string. In a dry run, why the guard would stop it.
  DifferencePage:
    page:
      deltas: Difference[]
  Difference:
    fields:
      itemType: ItemType
      id: string
      op: upsert|delete
      changes?: object or null. A JSON merge patch.
    example: {itemType: product, id: oat-milk, op: upsert, changes: {price: 1.69}}
  ChangeCounts:
    fields: &changes
      added: integer
      changed: integer
      deleted: integer
  DifferenceCounts:
    description: In all, and by item type.
    fields:
      <<: *changes
      product: ChangeCounts
      category: ChangeCounts
      content: ChangeCounts
      region: ChangeCounts
