# What all services share. docs/development.md describes the short forms in these files.
openapi: 3.1.0
info:
  title: Skua
  summary: A self-hosted streaming product catalog.
  description: |
    A request's body is JSON whatever its `Content-Type`, and may be gzip or zstd. A parameter or member that an
    operation does not know gets 400, and an optional member that is `null` counts as absent. Replies may gain members.

    Errors are RFC 9457 problem documents. A list gives a `cursor` for its next page, which is `null` on the last.

    An operation needs a token with one of its `x-scopes`. `admin` stands for every scope in its site, and `server` is
    the server's admin token, which can do everything.

    An operation with `x-websocket` upgrades to a WebSocket. `client` and `server` are the schemas of the JSON text
    messages that each side sends. A problem that ends a socket is its last message, and the close code is 4000 plus
    the problem's status.

    The examples use the sample catalog that `scripts/run` imports.
servers:
  - url: /

services: [find, merchandising, recommendations, ingest, view, deltas, status, properties, snapshots, batches, mappings,
           files, partners, feeds, signals, analysis, access, control, sinks, jobs, server, cluster, console]

components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: The server's admin token, a client's long-lived key, or a token from `/auth/v1/oauth2/token`.
    pageKey:
      type: apiKey
      in: query
      name: key
      description: A long-lived key with no scope but `find` and `signals`, which is safe in a web page.
    clientSecret:
      type: http
      scheme: basic
      description: A client's id and secret.
  responses:
    "400": The request is wrong. `field` and `detail` say where and why.
    "401": The token is missing, wrong, expired or revoked.
    "403": The token lacks the scope, or is for another site.
    "404": The site, or something that the request names, does not exist.
    "413": The body is past a limit.
    "415": The body is in a compression, a format or an encoding that cannot be read.
    "429":
      description: Overloaded, or past a rate limit.
      headers: &retry
        Retry-After: {description: Seconds to wait., required: true, schema: {type: integer}}
    "503":
      description: Starting, draining or waiting for another service. A write may have been stored in part.
      headers: *retry
    "500": The server has failed. 507 means that its disk is full.

placeholders:
  site: SiteName
  itemType: ItemType
  trackingId: TrackingId

schemas:
  Problem:
    fields:
      type: string
      title: string. The name of the HTTP status.
      status: integer
      code: string. The cause, for programs.
      field?: string. The parameter or member at fault.
      detail: string. The cause, for people.
      error?: string. From the token endpoint, OAuth's name for the cause.
      batch?: integer. On an ingest socket, the batch that was refused.
    example: {type: "about:blank", title: Bad Request, status: 400, code: invalid, field: rows,
              detail: "'rows' must be a whole number from 0 to 10000, not 'ten'"}
  SiteName:
    is: string. A tenant, which sees nothing of another.
    pattern: ^[a-z][a-z0-9]{0,23}$
    example: default
  ItemType: product|category|content|region
  ItemId:
    is: string. An item's id, of up to 512 bytes by default.
    minLength: 1
    example: oat-milk
  Name:
    is: string. Up to 255 bytes.
    minLength: 1
    maxLength: 255
    example: spring
  Named:
    fields:
      name: Name
  SnapshotId:
    is: string. A snapshot's id.
    example: s2
  TrackingId:
    is: string. Names a batch. A write's reply has it.
    example: b9e31120f2fc-14
  MappingReference:
    is: string. A mapping that each record goes through first, as `NAME` or `NAME@VERSION`.
    example: fix-price
  Time:
    is: string. In UTC.
    format: date-time
    example: "2027-01-04T09:30:00Z"
  LooseTime:
    is: string. An ISO 8601 date or time. No offset means UTC.
    example: "2027-01-04"
  Duration:
    description: A number and a unit, or a number of seconds. Up to 366d.
    anyOf:
      - {is: string, pattern: "^[0-9.]+ *(ms|s|m|h|d)$"}
      - {is: number, minimum: 0}
    example: 15m
  Schedule:
    description: How often to run, from 100ms on, or `never`.
    anyOf:
      - Duration
      - {type: string, const: never}
      - only:
          every:
            anyOf: [Duration, {type: string, const: never}]
  Limit:
    is: integer. The most entries in the page.
    minimum: 1
    maximum: 10000
    default: 100
  Cursor: string. The `cursor` of the page before.
  NextCursor:
    is: string or null. Pass it as `cursor` for the next page. It is null on the last.
    example: null
  Counts:
    fields:
      received: integer
      changed: integer. Records that changed a value.
      unchanged: integer. Records that said what was stored already.
      stale: integer. Records that changed nothing, because something newer was stored.
      rejected: integer. Records with an error.
    example: {received: 3, changed: 1, unchanged: 1, stale: 0, rejected: 1}
  Rejection:
    description: Why a record was rejected.
    fields:
      line: integer. Where the record starts.
      record: integer. Its place in the batch, from 1.
      id?: string
      property?: string
      code: string. Such as `wrong_type`, `undefined_property` or `unknown_id`.
      message: string
      method?: string. In a download, `PATCH` if the write was one.
      fields?: string[]. In a download, the only properties that the write replaced.
      fieldList?: string. In a download, stands for `fields` where they are too many to repeat.
    example: {line: 3, record: 3, id: rye-bread, property: price, code: wrong_type,
              message: "'price' must be a decimal number of at most 34 digits, not 'free'"}
  Geo:
    fields:
      lat: number
      lon: number
    example: {lat: 52.52, lon: 13.405}
  TokenMessage:
    description: >-
      With no `Authorization` header, a socket's first message, within 5 s. Later, a fresh token of the same client.
    fields:
      token: string
    example: {token: the-token}
  PingMessage:
    description: For browsers, which cannot send a ping frame.
    only:
      type: {type: string, const: ping}
    example: {type: ping}
  PongMessage:
    fields:
      type: {type: string, const: pong}
    example: {type: pong}
