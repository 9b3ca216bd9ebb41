tag:
  name: Feeds
  description: >-
    A partner's side. The latest snapshot, plus the deltas from its `deltasFrom`, equals what the realtime API gave at
    the last delta run.

paths:
  /feeds/v1/{site}/taxonomy:
    get:
      id: getTaxonomy
      summary: Show the categories that the partner sees
      scopes: [feeds]
      query: &view
        category?: string. Only what is in or below this category, by id or path.
        partner?: {is: PartnerName. For an administrator. Shows what this partner gets., example: acme}
      reply:
        fields:
          categories: TaxonomyNode[]

  /feeds/v1/{site}/products:
    get:
      id: listProductFiles
      summary: List the latest snapshot's files of products
      scopes: [feeds]
      query: *view
      reply: FeedSnapshot

  /feeds/v1/{site}/price-availability:
    get:
      id: listPriceFiles
      summary: List the latest snapshot's files of price lines
      scopes: [feeds]
      query: *view
      reply: FeedSnapshot

  /feeds/v1/{site}/deltas:
    get:
      id: listDeltaFiles
      summary: List the files of deltas
      description: >-
        In the order in which to apply them. A line is a whole product or price line, with `feed` and `op`. The current
        hour's file grows, and applying it again is harmless.
      scopes: [feeds]
      query:
        from?: Hour. An hour or a date in UTC. By default the latest snapshot's `deltasFrom`.
        frequency?: hourly|daily
        <<: *view
      reply:
        fields:
          files: FeedFile[]
          next: Hour. The next request's `from`.
      responses:
        410: Those deltas have expired. Start again from the snapshot.

  /feeds/v1/{site}/realtime:
    get:
      id: lookUpPrices
      summary: Look up current price lines
      scopes: [feeds]
      query:
        id: {is: "ItemId[]", minItems: 1, maxItems: 100}
        region?: string. For each variant, only the line that holds in this store.
        minCursor?: MinCursor
        <<: *view
      reply:
        fields:
          items: PriceLine[]
      responses:
        410: '`minCursor` is of another log.'

  /downloads/v1/{site}/{key}:
    placeholders:
      key: {is: string. The file's key. It may hold slashes., example: feeds/default/products.jsonl.gz}
    get:
      id: downloadFile
      summary: Download a listed file
      description: Take the whole address from a listing's `url`. Files in a bucket are served by the bucket.
      scopes: []
      query:
        partner: PartnerName
        expires: {is: integer. Seconds since 1970., example: 1799059331}
        signature: {is: string, example: 0b5e6f}
      headers:
        Range?: string. One range of bytes.
        If-Range?: string
        If-Match?: string
        If-None-Match?: string
      reply: &file
        application/gzip: &bytes {type: string, format: binary}
        application/vnd.apache.parquet: *bytes
        application/octet-stream: *bytes
      responses:
        206: {description: The range., content: *file}
        304: The file has that ETag.
        403: The address was changed or has expired, or its partner was suspended, removed or given a new secret.
        412: The file does not have that ETag.
        416: The range lies past the end.

schemas:
  Hour:
    is: string. An hour in UTC. After a restore, `deltasFrom` and `next` may be an instant, to be sent back unchanged.
    example: "2027-01-04T09"
  TaxonomyNode:
    fields:
      id: string
      name: string
      path: string
      children: TaxonomyNode[]
    example: {id: cheese, name: Cheese, path: Chilled > Cheese, children: []}
  FeedSnapshot:
    fields:
      snapshotDate: Time
      files: FeedFile[]
      deltasFrom: Hour
  FeedFile:
    fields:
      name: string. Stays the same while the file grows.
      url: string. Signed, so it needs no token. It lasts an hour by default.
      category: string or null
      hour?: Hour. For deltas.
      format: FeedFormat
      records: integer
      bytes: integer
      sha256: string
    example:
      name: products-cheese.jsonl.gz
      url: http://127.0.0.1:7582/downloads/v1/default/feeds/default/products.jsonl.gz?partner=acme&expires=1799059331&signature=0b5e6f
      category: cheese
      format: jsonl
      records: 3
      bytes: 912
      sha256: 3f1c0a7be2d94c58a6017e5bb4d2c9f08e7a1d6c5b4938271605f4e3d2c1b0a9
  PriceLine:
    description: One for each variant, or for the product, and one more for each store that overrides it.
    fields:
      id: string
      sku?: string
      region?: string. A store with no line of its own uses the one with no region.
      price: number or null
      effective_price: number or null
      stock: integer or null
      available: boolean
      currency: string or null
    example: {id: oat-milk, region: berlin, price: 1.79, effective_price: 1.79, stock: 40, available: true, currency: EUR}
