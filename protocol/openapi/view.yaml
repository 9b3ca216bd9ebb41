tag:
  name: View
  description: Items as they are stored. A write is here when its reply arrives.

placeholders:
  id: ItemId

paths:
  /streaming-view/v1/{site}/{itemType}:
    get:
      id: listItems
      summary: List or count items
      description: To keep a copy, page through the items, and then follow the deltas from `deltaCursor`.
      scopes: [read]
      paged: true
      query:
        snapshotId?: &snapshot SnapshotId. By default the active one.
        minCursor?: MinCursor
        responseStyle?: full|id|count. Whole items, only their ids, or only how many there are.
      reply: ItemPage or Count
      responses: &foreign
        410: '`minCursor` is of another log.'

  /streaming-view/v1/{site}/{itemType}/{id}:
    get:
      id: getItem
      summary: Show an item
      scopes: [read]
      query: &in-snapshot
        snapshotId?: *snapshot
        minCursor?: MinCursor
      reply: Item or OtherItem
      responses: *foreign

  /streaming-view/v1/{site}/{itemType}/{id}/history:
    get:
      id: getHistory
      summary: List an item's changes
      description: The newest first, as far back as the log is kept.
      scopes: [read]
      paged: true
      query: *in-snapshot
      reply:
        page:
          history: Change[]
      responses: *foreign

schemas:
  Item:
    description: A product, with its derived and custom properties.
    fields:
      id: string
      name?: string
      description?: string
      brand?: string
      gtin?: string
      price?: number
      sale_price?: number
      sale_start?: Time
      sale_end?: Time
      currency?: string
      stock?: integer
      available?: boolean. Unless it is set, whether there is stock, or no count of it.
      hidden?: boolean. Whether it is kept out of searches and feeds.
      categories?: string[]. Ids.
      image_url?: string
      link_url?: string
      effective_price?: number. `sale_price` while a sale applies, and else `price`.
      on_sale?: boolean
      min_price?: number. The least `effective_price` of the variants.
      max_price?: number
      category_paths?: string[]
      overrides?: Overrides
    additionalProperties: true
    example:
      id: oat-milk
      name: Oat milk
      price: 1.79
      effective_price: 1.79
      available: true
      categories: [milk-and-plant-drinks]
      overrides: {region: {berlin: {properties: {stock: 40}}}}
  OtherItem:
    description: A category, a piece of content or a region, whose `price` or `stock` may be of any type.
    fields:
      id: string
      name?: string
      overrides?: Overrides
    additionalProperties: true
  ItemPage:
    page:
      items:
        type: array
        items: Item or OtherItem or string
      deltaCursor: DeltaCursor
  Count:
    fields:
      count: {is: integer, example: 52}
  Change:
    fields:
      time: Time
      trackingId?: TrackingId
      op: upsert|delete
      changes?: object or null. A JSON merge patch.
    example: {time: "2027-01-04T09:30:00Z", trackingId: b9e31120f2fc-14, op: upsert, changes: {price: 1.69}}
