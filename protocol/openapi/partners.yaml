tag:
  name: Partners
  description: Who gets feeds, and of what.

placeholders:
  name: PartnerName

paths:
  /partners/v1/{site}:
    get:
      id: listPartners
      summary: List the partners
      scopes: [admin]
      paged: true
      reply:
        page:
          partners: Partner[]

  /partners/v1/{site}/{name}:
    put:
      id: putPartner
      summary: Add a partner, or change the members that are given
      description: Only the reply that adds it has `clientSecret`.
      scopes: [admin]
      body: PartnerRequest
      reply: Partner
    get:
      <<: &partner {scopes: [admin], reply: Partner}
      id: getPartner
      summary: Show a partner
    delete:
      id: deletePartner
      summary: Remove a partner, with its credentials
      scopes: [admin]
      reply: Named

  /partners/v1/{site}/{name}/rotate:
    post: {<<: *partner, id: rotatePartner, summary: Replace a partner's secret}

  /partners/v1/{site}/{name}/suspend:
    post: {<<: *partner, id: suspendPartner, summary: Refuse a partner's calls}

  /partners/v1/{site}/{name}/resume:
    post: {<<: *partner, id: resumePartner, summary: Take a partner's calls again}

  /partners/v1/{site}/{name}/fetches:
    get:
      id: listFetches
      summary: Show what a partner has fetched
      scopes: [admin]
      reply:
        fields:
          totals: FetchTotal[]
          fetches: Fetch[]. The last 200, other than realtime lookups.

  /partners/v1/{site}/{name}/checks:
    get:
      id: listChecks
      summary: Show the quality checks of a partner's feeds
      scopes: [admin]
      reply:
        fields:
          checks: Check[]

schemas:
  PartnerName:
    is: string. A partner's name.
    pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
    example: acme
  IdList:
    type: array
    items:
      anyOf: [{is: string, minLength: 1}, number]
  FeedFormat: jsonl|csv|parquet|merchant
  CheckName: files|anomaly|realtime|reconcile|late|run
  PartnerRequest:
    description: A `*` in a list means all. A partner with neither categories nor items sees nothing.
    only: &entitlement
      categories?: IdList. Products in or below these, by id or path.
      items?: IdList. These products, in any category.
      excludeItems?: IdList. Never these.
      regions?: IdList. The stores whose prices and stock it gets. At first, all.
      properties?: IdList. Private properties that it gets all the same.
      format?: FeedFormat
      requestsPerSecond?: {is: integer. A limit on its calls. 0 is none., minimum: 0}
      suspended?: boolean
    example: {categories: [chilled], regions: [berlin]}
  Partner:
    fields:
      name: PartnerName
      clientId: string
      clientSecret?: string. Shown once, when it is made.
      serverUrl?: string. With the secret, this server's address as the partner reaches it.
      <<: *entitlement
      createdAt: Time
      snapshotDate: Time or null
      lastDelta: Time or null
      lastFetch: Time or null
      failing: CheckName[]
    example:
      {name: acme, clientId: default-1f0c2a9b7e44d310, categories: [chilled], items: [], excludeItems: [],
       regions: [berlin], properties: [], format: jsonl, requestsPerSecond: 0, suspended: false,
       createdAt: "2027-01-04T09:30:00Z", snapshotDate: null, lastDelta: null, lastFetch: null, failing: []}
  FetchTotal:
    fields:
      kind: string
      count: integer
      bytes: integer
      last: Time
    example: {kind: products, count: 1, bytes: 912, last: "2027-01-04T09:30:00Z"}
  Fetch:
    fields:
      time: Time
      kind: string
      what: string. The address or the file.
      bytes: integer
      address: string. The caller's IP address.
    example: {time: "2027-01-04T09:30:00Z", kind: products, what: /feeds/v1/default/products, bytes: 912,
              address: 127.0.0.1}
  Verdict:
    fields: &verdict
      passed: boolean
      time: Time
      message: string
  Check:
    fields:
      check: CheckName
      <<: *verdict
      history: Verdict[]. The latest, and earlier failures.
    example: {check: files, passed: true, time: "2027-01-04T09:30:00Z", message: "", history: []}
