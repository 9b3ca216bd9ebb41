tag:
  name: Find
  description: Search. A caller without `read` sees only public properties, and no sale before it starts.

paths:
  /find/v1/{site}:
    get:
      id: search
      summary: Search
      scopes: [find, read]
      query:
        query?: &words
          is: string. The shopper's words, up to 64. None, or `*`, is everything.
          maxLength: 1024
          example: oat milk
        filter?: &filter
          is: string[]. Conditions such as `brand:(Acme OR "Blue Hill")`, `price:[10 TO *]` or `-diet:vegan`. Up to 64.
          example: ["price:[1 TO 5]"]
        facet?:
          is: string[]. What to count by, such as `brand`, `price:ranges(10,50)` or `categories:tree`. Up to 32.
          example: [brand, "price:ranges(2)", "categories:tree"]
        facetLimit?: {is: integer. The most values of each facet., minimum: 0, maximum: 10000, default: 100}
        sort?: string. Such as `price asc, name desc`. By default `_score desc`.
        rows?: {is: integer. The page's size. At most 1000 without `read`., minimum: 0, maximum: 10000, default: 20}
        start?: {is: integer. How many results to skip., minimum: 0, maximum: 100000, default: 0}
        cursor?: Cursor
        fl?: &fl string. The properties that docs hold, as `name,price` or `*`. `_score` and `_variants` add those.
        region?: &region string. Docs, filters, facets and sorts use this region's values.
        lang?: &lang string. The shopper's language, such as `de-CH`.
        itemType?: ItemType
        match?: most|all. `most` may drop a word or add a related one. `all` never does.
        boost?: &boost {is: boolean. Whether what was learned from signals counts., default: true}
        highlight?: &highlight {is: boolean. Adds `_highlights`., default: false}
        explain?: {is: boolean. Adds `_explain`., default: false}
        snapshotId?: &snapshot SnapshotId. A complete snapshot, in place of the active one. Needs `read`.
        minCursor?: MinCursor
        user_id?: string. For the record of the search.
        session?: string. For the record of the search.
        experiment?: string. Splits the reports.
        variant?: string. The experiment's variant.
        record?: {is: boolean. Whether the search is recorded as a signal., default: true}
      reply: SearchResult
      responses: &unsearchable
        409: The snapshot is neither complete nor active.
        410: '`minCursor` is of another log.'

  /find/v1/{site}/suggest:
    get:
      id: suggest
      summary: Finish what a shopper is typing
      scopes: [find, read]
      query:
        query?: {<<: *words, example: oat m}
        limit?: {is: integer. The most suggestions., minimum: 1, maximum: 50, default: 8}
        rows?: {is: integer. How many of the best items so far., minimum: 0, maximum: 10000, default: 5}
        filter?: *filter
        fl?: *fl
        region?: *region
        lang?: *lang
        itemType?: ItemType
        boost?: *boost
        highlight?: *highlight
        snapshotId?: *snapshot
        minCursor?: MinCursor
      reply: Suggestions
      responses: *unsearchable

  /find/v1/{site}/stores:
    get:
      id: findStores
      summary: List the nearest stores that have a product
      scopes: [find, read]
      query:
        id: ItemId
        near: {is: "string. The shopper's place, as `LAT,LON`.", example: "52.5,13.4"}
        radius?: {is: number. In kilometres., minimum: 0}
        sku?: string. Only this variant.
        rows?: {is: integer, minimum: 0, maximum: 1000, default: 10}
        snapshotId?: *snapshot
        minCursor?: MinCursor
      reply: NearbyStores
      responses: *unsearchable

schemas:
  SearchResult:
    fields:
      numFound: integer. The exact count.
      docs: Docs
      <<: &rewording
        droppedWords?: string[]. Words that a result may lack.
        relatedWords?: string[]. Words that were searched too.
        didYouMean?: string. The query, with its typos corrected.
      facets: FacetValue[]{}. By property.
      stats?: FacetRange{}. For each facet on a number or a time.
      cursor: NextCursor
      queryId: string. Send it with the clicks that follow.
    example:
      numFound: 1
      docs: [{id: oat-milk, name: Oat milk, brand: Oatwhistle, price: 1.79, effective_price: 1.79, available: true}]
      facets: {brand: [{value: Oatwhistle, count: 1}]}
      cursor: null
      queryId: 9f2c41d07a6be3185c0d77e2
  Doc:
    description: A product that was found, with the properties that `fl` asks for.
    fields:
      id: string
      name?: string
      description?: string
      brand?: string
      price?: number
      effective_price?: number
      currency?: string
      available?: boolean
      image_url?: string
      link_url?: string
      <<: &marks
        _sku?: string. The variant whose values these are.
        _score?: number
        _droppedWords?: string[]. The words that it lacks.
        _highlights?:
          is: object. By property, escaped HTML with `<mark>` around the matches.
          additionalProperties: string or string[]
        _variants?: object[]. Each variant that matches, with its `_sku`.
        _explain?: Explanation
    additionalProperties: true
  OtherDoc:
    description: An item of another type, whose `price` or `brand` may be of any type.
    fields:
      id: string
      name?: string
      <<: *marks
    additionalProperties: true
  Docs:
    type: array
    items: Doc or OtherDoc
  Explanation:
    description: Why an item has its rank.
    fields:
      score: number
      words: WordScore[]
      name: number. The part of the score for a name that is close to the whole query.
      missing: string[]. The words that it lacks.
      adjustments: Adjustment[]
  WordScore:
    fields:
      word: string
      match: exact|parts|split|joined|synonym|typo|completion|related
      inName?: aside|modifier|inner|head. Its role in the item's name.
      inCategory?: boolean
      rarity: number
      frequency: number
      score: number
      phrase: number. The part for standing beside the word before.
  Adjustment:
    fields:
      cause: string. Such as `rule` or `learned`.
      name?: string. The rule's.
      action: hide|pin|boost|bury
      factor?: number
  FacetValue:
    fields:
      value: string or number or boolean. `PROPERTY:VALUE` is its filter.
      count: integer
      from?: string or number or null. A range's lower bound, which it includes.
      to?: string or number or null. A range's upper bound, which it leaves out.
      name?: string. A category's.
      path?: string. A category's.
      children?: FacetValue[]
  FacetRange:
    fields:
      min: string or number or null. Null if no result has a value.
      max: string or number or null
  Suggestions:
    fields:
      suggestions: Suggestion[]
      numFound: integer
      docs: Docs
      <<: *rewording
    example:
      suggestions: [{text: oat milk, count: 2}]
      numFound: 2
      docs: [{id: oat-milk, name: Oat milk, price: 1.79}]
  Suggestion:
    fields:
      text: string
      count: integer. The items that it finds.
  NearbyStores:
    fields:
      numFound: integer
      stores: NearbyStore[]. The nearest first.
    example:
      numFound: 1
      stores: [{id: berlin, name: Berlin, location: {lat: 52.52, lon: 13.405}, distance: 2.25, price: 1.79, stock: 12}]
  NearbyStore:
    fields:
      id: string
      name?: string
      location: Geo
      distance: number. In kilometres.
      _sku?: string
      price?: number
      effective_price?: number
      currency?: string
      stock?: integer
