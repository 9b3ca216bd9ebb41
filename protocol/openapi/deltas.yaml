tag:
  name: Deltas
  description: What has changed, in order. An activation shows as the difference between the two snapshots.

paths:
  /streaming-delta/v1/{site}:
    get:
      id: readDeltas
      summary: Read or subscribe to the changes
      description: >-
        A delta must match one value of each filter that is given. As a WebSocket, it pushes a page for what lies after
        `after`, and then one for each change; to resume, connect with the last `cursor`.
      scopes: [read]
      query:
        after?: string. A `cursor`, or `now` for the end. By default the oldest delta that is kept.
        snapshotId?: SnapshotId. Follows one snapshot, in place of the site.
        itemType?: ItemType[]
        category?: string[]. Products in or below it, by id or path.
        property?: {is: "string[]. Deltas that set or remove it, or delete its holder.", example: [price]}
        limit?: {is: integer, minimum: 1, maximum: 10000, default: 1000}
        wait?: {is: integer. Seconds to hold the reply until there is a delta., minimum: 0, maximum: 60, default: 0}
      reply: DeltaPage
      websocket:
        parameters: [after, snapshotId, itemType, category, property]
        client: TokenMessage or PingMessage
        server: DeltaPage or Problem or PongMessage
      responses:
        410: The cursor is older than the log, or from another. Start again from View.

schemas:
  DeltaCursor:
    is: string. A place in the stream. Pass it as `after`.
    example: b9e31120f2fc-42-1
  DeltaPage:
    fields:
      deltas: Delta[]
      cursor: DeltaCursor
  Delta:
    fields:
      cursor: DeltaCursor
      itemType: ItemType
      id: string
      op: upsert|delete
      changes?: object or null. A JSON merge patch of just what changed.
      trackingId?: TrackingId
      time: Time
      inCategory?: boolean. With `category`, set when the item has come into it or left it.
    example: {cursor: b9e31120f2fc-42-1, itemType: product, id: oat-milk, op: upsert, changes: {price: 1.69},
              trackingId: b9e31120f2fc-14, time: "2027-01-04T09:30:00Z"}
