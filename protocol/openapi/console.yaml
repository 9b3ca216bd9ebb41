tag:
  name: Console
  description: The web console's files, and signing in to it.

paths:
  /:
    get: &page
      id: getConsole
      summary: Get the console's page
      scopes: []
      reply:
        text/html: {is: string, example: <!doctype html>...}
      responses: &cached
        304: The file has the ETag in `If-None-Match`.

  /console:
    get: {<<: *page, id: getConsoleStart, summary: Get the console's page}

  /console/{page}:
    placeholders:
      page: {is: string. A place in the console. It may hold slashes., example: storefront}
    get: {<<: *page, id: getConsolePage, summary: Get the console's page at a place in it}

  /assets/{name}:
    placeholders:
      name: {is: string. The file's name., example: icon.svg}
    get:
      id: getAsset
      summary: Get one of the console's files
      scopes: []
      reply:
        text/javascript: string
        text/css: string
        text/plain: string
        image/svg+xml: &bytes {type: string, format: binary}
        font/woff2: *bytes
      responses: *cached

  /auth/v1/console/links:
    post:
      id: createConsoleLink
      summary: Make a link that signs in once
      description: It lasts 15 minutes. A session's token cannot make one.
      scopes: [server]
      reply:
        fields:
          path: {is: string, example: "/#code=8d0f3a"}
          expiresAt: Time

  /auth/v1/console/sessions:
    post:
      id: openConsoleSession
      summary: Trade a link's code for a token
      description: For 12 hours, the token can do what the server's admin token can.
      scopes: []
      body:
        only:
          code: {is: string, example: 8d0f3a}
      reply:
        fields:
          token: {is: string, example: the-token}
          expiresAt: Time
      responses:
        401: The code has been used, or has expired.
    delete:
      id: endConsoleSessions
      summary: Sign out
      description: A session's token ends that session, with every copy of it. The server's admin token ends all sessions.
      scopes: [server]
      reply:
        fields:
          ended: {type: string, enum: [this, all]}
