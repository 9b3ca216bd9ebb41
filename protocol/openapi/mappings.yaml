tag:
  name: Mappings
  description: A mapping reshapes each record before it is validated, at ingest or in a replay.

placeholders:
  name: {is: string. The mapping's name. To read or try one version add `@VERSION`., example: fix-price}

paths:
  /mappings/v1/{site}:
    get:
      id: listMappings
      summary: List the latest version of each mapping
      scopes: [read, ingest]
      paged: true
      reply:
        page:
          mappings: Mapping[]

  /mappings/v1/{site}/{name}:
    put:
      id: putMapping
      summary: Store a mapping's next version
      description: A name has up to 64 letters, digits, `-`, `_` and `.`. The same rules again make no new version.
      scopes: [admin]
      body:
        only:
          <<: &rules
            mappings: {is: "MappingRule[]", maxItems: 1000}
            passThrough?: {is: boolean. Whether fields that no rule reads are kept., default: true}
            description?: string
          name?: &ignored any. Ignored, so that a mapping can be sent back as it was read.
          version?: *ignored
          created?: *ignored
      reply: Mapping
    get:
      id: getMapping
      summary: Show a mapping
      scopes: [read, ingest]
      reply: Mapping
    delete:
      id: deleteMapping
      summary: Delete all versions of a mapping
      scopes: [admin]
      reply: Named

  /mappings/v1/{site}/{name}/versions:
    get:
      id: listMappingVersions
      summary: List a mapping's versions
      scopes: [read, ingest]
      paged: true
      reply:
        page:
          versions: Mapping[]

  /mappings/v1/{site}/{name}/preview:
    post:
      id: previewMapping
      summary: Try a stored mapping
      description: On the records that are given, or else on failed ones. It stores nothing.
      scopes: [admin]
      bodyIsOptional: true
      body:
        only: &trial
          records?: any[]
          itemType?: BatchType. What `records` are validated as.
          method?: PUT|PATCH. How `records` would be sent.
          batches?: TrackingId[]. Which failed records.
          filter?: FailureFilter. Which failed records.
          limit?: {is: integer. By default 10 failed records or all that are given., minimum: 1, maximum: 1000}
        example: {filter: {reason: "price:wrong_type"}}
      reply: Preview

  /mappings/v1/{site}/preview:
    post:
      id: previewRules
      summary: Try rules that are not stored
      scopes: [admin]
      body:
        only:
          <<: [*rules, *trial]
        example:
          mappings: [{source: price.amount, destination: price}]
          records: [{id: oat-milk, price: {amount: 1.69}}]
      reply: Preview

schemas:
  MappingRule:
    only:
      sourceType?: ATTRIBUTE|STATIC|EXPRESSION
      source: any. A path, any JSON value, or an expression.
      destination: string. A path.
      name?: string
      description?: string
    example: {sourceType: ATTRIBUTE, source: price.amount, destination: price}
  Mapping:
    fields:
      name: {is: string, example: fix-price}
      version: {is: integer, example: 1}
      created: Time
      <<: *rules
  Preview:
    fields:
      records: PreviewedRecord[]
      counts:
        fields:
          passed: integer
          failed: integer
    example:
      records: [{before: {id: oat-milk, price: {amount: 1.69}}, after: {id: oat-milk, price: 1.69}, errors: []}]
      counts: {passed: 1, failed: 0}
  PreviewedRecord:
    fields:
      before: any
      after: any. Null if it could not be mapped.
      errors: Rejection[]. What the mapped record would get.
      trackingId?: TrackingId. A failed record's batch.
      errorsBefore?: Rejection[]. A failed record's present errors.
