tag:
  name: Recommendations
  description: What was learned from signals. Products that are deleted, hidden or not available are left out.

paths:
  /recommend/v1/{site}/items-for-query:
    get:
      id: recommendForQuery
      summary: Recommend what shoppers chose after a query
      scopes: [find, read]
      query:
        query: {is: string, example: milk}
        <<: &options
          rows?: {is: integer, minimum: 1, maximum: 100, default: 10}
          region?: string. Only what is available there.
          lang?: string
          filter?: string[]. As in a search.
          fallback?: {is: boolean. Whether trending items stand in when there are no others., default: true}
          snapshotId?: SnapshotId. A complete snapshot, in place of the active one. Needs `read`.
          minCursor?: MinCursor
      reply: Recommendations
      responses: &unsearchable
        409: The snapshot is neither complete nor active.
        410: '`minCursor` is of another log.'

  /recommend/v1/{site}/items-for-item:
    get:
      id: recommendForItem
      summary: Recommend what shoppers also chose
      scopes: [find, read]
      query:
        id: {is: string. A product., example: oat-milk}
        together?: any|viewed|bought
        <<: *options
      reply: Recommendations
      responses: *unsearchable

  /recommend/v1/{site}/items-for-user:
    get:
      id: recommendForUser
      summary: Recommend what goes with a user's choices
      scopes: [read]
      query:
        user: {is: string. A `user_id` of the signals., example: ann}
        <<: *options
      reply: Recommendations
      responses: *unsearchable

  /recommend/v1/{site}/trending:
    get:
      id: recommendTrending
      summary: Recommend what is popular now
      scopes: [find, read]
      query: *options
      reply: Recommendations
      responses: *unsearchable

schemas:
  Recommendations:
    fields:
      items: Recommendation[]. The best first.
      source: learned|trending
    example: {items: [{id: oat-milk, score: 0.42}], source: learned}
  Recommendation:
    fields:
      id: string
      score: number
