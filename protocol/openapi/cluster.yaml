tag:
  name: Cluster
  description: A server that is one node of a cluster.

placeholders:
  name: SiteName

paths:
  /cluster/v1:
    get:
      id: getNode
      summary: Show each site's writer, and how far this node is behind
      scopes: [server]
      reply:
        fields:
          advertise: {is: string. Where the other nodes reach this one., example: "http://10.0.0.5:7582"}
          role: {is: auto|frontend, example: auto}
          sites: SiteStanding[]
      responses:
        "404": The server is a single node.

  /cluster/v1/{name}/searches:
    post:
      id: relaySearches
      summary: Take the searches that a follower has recorded
      description: Only for the cluster's own nodes, which sign their requests.
      scopes: []
      body:
        application/octet-stream: {is: string, format: binary}
      reply: {is: object, example: {}}
      responses: &for-nodes
        "403": The request is not from a node of this cluster.
        "421": This node is not the site's writer.

  /cluster/v1/{name}/learned/{layer}:
    placeholders:
      layer: {is: string, example: base}
    get:
      id: relayLearned
      summary: Give a follower a part of what the site has learned
      description: Only for the cluster's own nodes, which sign their requests.
      scopes: []
      reply:
        text/plain: {is: string, example: ""}
      responses: *for-nodes

schemas:
  MinCursor: >-
    string. A write's `cursor`, or a delta's. The read waits until this node has all before it. After 5 s it gets 503,
    and a cursor of another log gets 410.
  SiteStanding:
    description: One site on this node. One that is starting has only `site` and `role`.
    fields:
      site: SiteName
      role: writer|follower|starting
      writer?: string or null. The address of the last node known to have become the writer.
      cursor?: string. How far this node has got, for `minCursor`.
      lagRecords?: integer. Known records of the log that this node has not applied.
      lagMillis?: integer. For how long it may have lacked records.
      error?: string. Why it cannot follow the log.
    example: {site: default, role: follower, writer: "http://10.0.0.6:7582", cursor: b9e31120f2fc-15-0, lagRecords: 0,
              lagMillis: 0}
