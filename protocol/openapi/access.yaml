tag:
  name: Access
  description: Sites, their clients, and tokens.

paths:
  /sites/v1:
    get:
      id: listSites
      summary: List the sites
      scopes: [server]
      paged: true
      reply:
        page:
          sites: Site[]

  /sites/v1/{name}:
    placeholders:
      name: {is: SiteName, example: outlet}
    put:
      id: addSite
      summary: Add a site, unless it exists
      scopes: [server]
      reply: Site

  /auth/v1/{site}/clients:
    post:
      id: createClient
      summary: Add a client
      description: The reply has `clientSecret`, or `key` if it is long-lived. Only its hash is stored.
      scopes: [admin]
      body:
        only:
          name: Name
          scopes: {type: array, items: admin|ingest|read|find|signals, minItems: 1}
          properties?: string[]. Private properties that its searches see all the same.
          longLived?: boolean. Gives a key that is used like a token, and does not expire.
        example: {name: ERP, scopes: [ingest, read]}
      reply: ApiClient
    get:
      id: listClients
      summary: List the clients
      scopes: [admin]
      paged: true
      reply:
        page:
          clients: ApiClient[]

  /auth/v1/{site}/clients/{id}:
    placeholders:
      id: ClientId
    delete:
      id: revokeClient
      summary: Revoke a client
      description: Its key and tokens stop working at once.
      scopes: [admin]
      reply:
        fields:
          clientId: ClientId

  /auth/v1/oauth2/token:
    post:
      id: getToken
      summary: Get a token
      description: OAuth 2's client credentials grant. The credentials go in the form or in HTTP Basic.
      scopes: []
      security: [{}, {clientSecret: []}]
      body:
        application/x-www-form-urlencoded:
          fields:
            grant_type: {type: string, const: client_credentials}
            client_id?: ClientId
            client_secret?: string
            scope?: string. Fewer scopes than the client has, with spaces between them.
          example: {grant_type: client_credentials, client_id: default-1f0c2a9b7e44d310, client_secret: the-secret}
      reply: Token
      responses:
        401: The id or secret is wrong, or was revoked.

schemas:
  Site:
    fields:
      name: SiteName
  ClientId:
    is: string. A client's id.
    example: default-1f0c2a9b7e44d310
  ApiClient:
    fields:
      clientId: ClientId
      name: string
      longLived: boolean
      scopes: admin|ingest|read|find|signals|feeds[]
      properties: string[]
      createdAt: Time
      clientSecret?: string. Shown once.
      key?: string. Shown once.
    example: {clientId: default-1f0c2a9b7e44d310, name: ERP, longLived: false, scopes: [ingest, read], properties: [],
              createdAt: "2027-01-04T09:30:00Z"}
  Token:
    fields:
      access_token: string
      token_type: {type: string, const: Bearer}
      expires_in: integer. Seconds.
      scope: string
    example: {access_token: the-token, token_type: Bearer, expires_in: 3600, scope: ingest read}
