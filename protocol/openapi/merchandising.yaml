tag:
  name: Merchandising
  description: Synonyms, stop words and rules. A change holds from the next search on, in every snapshot of the site.

placeholders:
  name: Name

paths:
  /find/v1/{site}/synonyms:
    get:
      id: listSynonyms
      summary: List the sets of synonyms
      scopes: [read]
      paged: true
      reply:
        page:
          synonyms: Synonyms[]

  /find/v1/{site}/synonyms/{name}:
    put:
      id: putSynonyms
      summary: Add or replace a set of synonyms
      scopes: [admin]
      body: Synonyms
      reply: Synonyms
    get:
      id: getSynonyms
      summary: Show a set of synonyms
      scopes: [read]
      reply: Synonyms
    delete:
      id: deleteSynonyms
      summary: Delete a set of synonyms
      scopes: [admin]
      reply: Named

  /find/v1/{site}/stopwords:
    get:
      id: listStopWords
      summary: List the lists of stop words
      scopes: [read]
      paged: true
      reply:
        page:
          stopwords: StopWords[]

  /find/v1/{site}/stopwords/{name}:
    put:
      id: putStopWords
      summary: Add or replace a list of stop words
      scopes: [admin]
      body: StopWords
      reply: StopWords
    get:
      id: getStopWords
      summary: Show a list of stop words
      scopes: [read]
      reply: StopWords
    delete:
      id: deleteStopWords
      summary: Delete a list of stop words
      scopes: [admin]
      reply: Named

  /find/v1/{site}/rules:
    get:
      id: listRules
      summary: List the rules
      scopes: [read]
      paged: true
      reply:
        page:
          rules: Rule[]

  /find/v1/{site}/rules/{name}:
    put:
      id: putRule
      summary: Add or replace a rule
      scopes: [admin]
      body: Rule
      reply: Rule
    get:
      id: getRule
      summary: Show a rule
      scopes: [read]
      reply: Rule
    delete:
      id: deleteRule
      summary: Delete a rule
      scopes: [admin]
      reply: Named

schemas:
  Synonyms:
    description: Either `words`, or `from` and `to`.
    only:
      name?: &name any. Set from the address.
      words?: {is: "string[]. Each finds the others.", minItems: 2, maxItems: 100}
      from?: {is: "string[]. Each also finds those in `to`.", minItems: 1, maxItems: 100}
      to?: {is: "string[]", minItems: 1, maxItems: 100}
      lang?: &lang string. Only for searches in this language.
    example: {words: [crisps, potato chips]}
  StopWords:
    only:
      name?: *name
      words: {is: "string[]. Left out of a query, unless that leaves nothing.", minItems: 1, maxItems: 1000}
      lang?: *lang
    example: {words: [cheap, buy]}
  Rule:
    description: Moves products. It needs from 1 to 20 entries in `pin`, `boost`, `bury` and `hide`.
    only:
      name?: *name
      queries?: {is: "string[]. Without them it holds for every search.", minItems: 1, maxItems: 100}
      match?: exact|contains
      from?: LooseTime. When it starts to hold.
      until?: LooseTime. When it no longer does.
      pin?: {is: "string[]. Products that come first, in this order.", minItems: 1, maxItems: 100}
      boost?: RuleBoost[]
      bury?: RuleSelection[]. Products that come last.
      hide?: RuleSelection[]
    example:
      queries: [milk]
      match: contains
      pin: [oat-milk]
      boost: [{filter: "diet:vegan", factor: 2}]
      bury: [{filter: "available:false"}]
  RuleSelection:
    description: Either `ids` or `filter`.
    only: &selection
      ids?: {is: "string[]", minItems: 1, maxItems: 1000}
      filter?: string. As in a search.
  RuleBoost:
    description: Either `ids` or `filter`.
    only:
      <<: *selection
      factor: {is: number. Multiplies the score., exclusiveMinimum: 0, maximum: 1000}
