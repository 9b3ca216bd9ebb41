tag:
  name: Properties
  description: >-
    A collection defines the properties of one item type. Once it is published, adding works at once in every snapshot
    that uses it, and changing or removing gets 409.

placeholders:
  id: CollectionId
  name: PropertyName

paths:
  /streaming-property/v1/{site}/collections:
    post:
      id: createCollection
      summary: Start a collection
      description: It has the built-in properties, or those of `from`.
      scopes: [admin]
      body:
        only:
          name: Name
          itemType: ItemType
          from?: CollectionId. A collection to copy.
      reply: Collection
    get:
      id: listCollections
      summary: List the collections
      scopes: [read, ingest]
      paged: true
      reply:
        page:
          collections: CollectionSummary[]

  /streaming-property/v1/{site}/collections/{id}:
    get:
      id: getCollection
      summary: Show a collection, with all its definitions
      scopes: [read, ingest]
      reply: Collection
    delete:
      id: deleteCollection
      summary: Delete a collection that is not published
      scopes: [admin]
      reply:
        fields:
          id: CollectionId
      responses:
        409: It is published.

  /streaming-property/v1/{site}/collections/{id}/properties:
    put:
      id: defineProperties
      summary: Define several properties, or none of them
      scopes: [admin]
      body:
        is: DefinitionRequest{}. By name.
        example: {origin: {type: string, public: true}, cost: {type: decimal}}
      reply: Count
      responses: &fixed
        409: The collection is published, or the property is built in and cannot change so.
    get:
      id: listProperties
      summary: List a collection's definitions
      scopes: [read, ingest]
      paged: true
      reply:
        page:
          properties: Definition[]

  /streaming-property/v1/{site}/collections/{id}/properties/{name}:
    put:
      id: defineProperty
      summary: Define a property
      scopes: [admin]
      body: DefinitionRequest
      reply: Definition
      responses: *fixed
    get:
      id: getProperty
      summary: Show a definition
      scopes: [read, ingest]
      reply: Definition
    delete:
      id: deleteProperty
      summary: Remove a definition
      scopes: [admin]
      reply: Named
      responses: *fixed

  /streaming-property/v1/{site}/collections/{id}/publish:
    post:
      id: publishCollection
      summary: Publish a collection, so that snapshots can use it
      scopes: [admin]
      reply: Collection

schemas:
  CollectionId:
    is: string. A collection's id.
    example: c2
  PropertyName:
    is: string. Up to 255 bytes, with no control character and no leading `_`, and not `overrides`.
    minLength: 1
    maxLength: 255
    example: colour
  PropertyType: string|integer|decimal|boolean|datetime|geo|json
  CollectionSummary:
    fields: &summary
      id: CollectionId
      name: Name
      itemType: ItemType
      state: creating|published
      createdAt: Time
  Collection:
    fields:
      <<: *summary
      properties:
        is: Definition{}. By name.
        example:
          colour: &colour
            name: colour
            origin: custom
            type: string
            list: false
            required: false
            public: true
            findAttributeSettings:
              {searchable: false, weight: 1, filterable: true, facetable: true, sortable: false, storable: true}
  DefinitionRequest:
    only:
      type: PropertyType
      list?: boolean
      required?: boolean
      default?: &default any. Fills in where a PUT gives no value.
      public?: &public boolean. Whether search keys and partners see it.
      findAttributeSettings?: FindSettings
      name?: &ignored any. Ignored, so that a definition can be sent back as it was read.
      origin?: *ignored
    example: {type: string, public: true, findAttributeSettings: {filterable: true, facetable: true}}
  Definition:
    fields:
      name: string
      origin: canonical|derived|custom
      type: PropertyType
      list: boolean
      required: boolean
      default?: *default
      public: *public
      findAttributeSettings: FindSettings
    example: *colour
  FindSettings:
    description: For a custom property, `storable` defaults to true, `weight` to 1, and the rest to false.
    only:
      searchable?: boolean
      weight?: {is: number. How much a match in it counts., exclusiveMinimum: 0, maximum: 1000}
      filterable?: boolean
      facetable?: boolean
      sortable?: boolean
      storable?: boolean. Whether Find's docs may hold it.
