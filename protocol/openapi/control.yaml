tag:
  name: Control
  description: An operator's messages, over HTTP or a WebSocket.

paths:
  /control/v1:
    get:
      id: openControlSocket
      summary: Send control messages over a WebSocket
      description: They are answered one at a time, in order, with the checks and replies of HTTP.
      scopes: [admin]
      websocket:
        client: ControlMessage or ControlRequest or TokenMessage or PingMessage
        server: ControlReply or Problem or PongMessage
      responses:
        426: The request is no WebSocket handshake.

  /control/v1/actors:
    get:
      id: getActors
      summary: Show the supervision tree
      scopes: [server]
      reply: Actor

  /control/v1/{site}/actors:
    get:
      id: getSiteActors
      summary: Show a site's supervision tree
      scopes: [admin]
      reply: Actor

  /control/v1/{site}/actors/pause:
    post:
      <<: &act
        scopes: [admin]
        body: ActorName
        reply: ActorName
      id: pauseActor
      summary: Hold an actor's messages and timers
      description: Whoever needs it waits. To hold back a sink, pause it as a sink.

  /control/v1/{site}/actors/resume:
    post: {<<: *act, id: resumeActor, summary: Resume an actor}

  /control/v1/{site}/actors/restart:
    post: {<<: *act, id: restartActor, summary: End an actor as a crash would}

  /control/v1/log-level:
    put:
      id: setLogLevel
      summary: Set the log level until the next start
      scopes: [server]
      body: LogLevel
      reply: LogLevel
    get:
      id: getLogLevel
      summary: Show the log level
      scopes: [server]
      reply: LogLevel

  /control/v1/reload:
    post:
      id: reloadConfig
      summary: Read the config file again
      description: A file with an error changes nothing, and gets 400.
      scopes: [server]
      reply:
        fields:
          applied: string[]. The changed keys that now hold.
          needsRestart: string[]
        example: {applied: [log_level], needsRestart: [limits.connections]}
      responses:
        409: The server was started with no config file.

  /control/v1/drain:
    post:
      id: beginDrain
      summary: Refuse writes, and wait until every sink has all
      scopes: [server]
      query:
        wait?: {is: integer. The most seconds., minimum: 0, maximum: 600, default: 60, example: 5}
      reply: Drain
    get:
      id: getDrain
      summary: Show the state of a drain
      scopes: [server]
      reply: Drain
    delete:
      id: endDrain
      summary: Take writes again
      scopes: [server]
      reply: Drain

  /control/v1/backup:
    post:
      id: takeBackup
      summary: Download a backup
      description: Writes go on meanwhile. `skua restore` reads the file. It holds the server's secrets, so a console session gets 403.
      scopes: [server]
      reply:
        application/zstd: {type: string, format: binary}
      responses:
        409: Another backup is under way, or the server is part of a cluster.

  /control/v1/clock:
    put:
      id: setClock
      summary: Set the clock of an ephemeral server
      description: It answers once the sales and jobs that have fallen due are done.
      scopes: [server]
      body:
        description: Either `now` or `advance`.
        only: &time
          now?: LooseTime. What the clock is set to.
          advance?: string. How far the clock moves on, such as `90m`.
        example: {advance: 90m}
      reply:
        fields:
          <<: &clock
            now: Time
            settable: {is: boolean, example: true}
          jobs: {is: "string[]. Those that ran, as `SITE/JOB`.", example: [default/feeds.delta]}
          behind: {is: "string[]. The jobs and sinks that are not done yet.", example: []}
      responses:
        409: The server was not started with `--ephemeral`, or the time lies back and a site has data.
    get:
      id: getClock
      summary: Show the server's time
      scopes: [server]
      reply:
        fields: *clock

  /control/v1/audit:
    get:
      id: listAudit
      summary: List what administrators have changed
      description: The newest first.
      scopes: [server]
      paged: true
      reply: AuditPage

  /control/v1/{site}/audit:
    get:
      id: listSiteAudit
      summary: List what administrators have changed in a site
      scopes: [admin]
      paged: true
      reply: AuditPage

schemas:
  ControlMessage:
    description: An action takes either `actor` or `sink`.
    only:
      id?: &id any. Comes back in the reply.
      type: actors|sinks|jobs|pause|resume|restart|verify|resync|run|log-level|reload|drain|undrain|clock|audit
      site?: SiteName. Without it, `actors` and `audit` cover the server, and the rest mean `default`.
      actor?: string
      sink?: string
      job?: string. For `run`.
      level?: Level. For `log-level`. Without it, the level is shown.
      wait?: integer. For `drain`.
      <<: *time
      limit?: integer. For `audit`.
      cursor?: string. For `audit`.
    example: {id: 1, type: log-level, level: info}
  ControlRequest:
    description: Reaches any address under `/control/v1/`.
    only:
      id?: *id
      method?: {is: string, default: GET}
      path: string. With its query.
      body?: any
    example: {id: 2, method: GET, path: /control/v1/default/sinks}
  ControlReply:
    fields:
      id?: any
      status: integer. What HTTP would answer.
      body: any
    example: {id: 1, status: 200, body: {level: info}}
  ActorName:
    only:
      name: {is: Name. As in the tree., example: default/scheduler}
  Actor:
    fields:
      name: string
      state: running|paused|restarting|failed|stopped|down
      restarts: integer. Since the server started.
      lastCrash?: string
      queue: integer. The messages that it has not finished.
      lag: integer. For a sink, the items that it lacks.
      lagMillis: integer. How long the oldest of those messages or items has waited.
      children: Actor[]
    example: {name: default/log, state: running, restarts: 0, queue: 0, lag: 0, lagMillis: 0, children: []}
  Level: info|debug|warn|error
  LogLevel:
    only:
      level: Level
  Drain:
    fields:
      state: open|draining|drained
      writes: integer. Those under way.
      behind: string[]. Sites, and as `SITE/SINK` the sinks that lack something.
    example: {state: draining, writes: 0, behind: [default/postgres]}
  AuditPage:
    page:
      entries: AuditEntry[]
  AuditEntry:
    fields:
      time: Time
      site: string or null
      who: string. The client's name, `admin` or `system`.
      clientId: string or null
      address: string or null
      via: string. `http`, `websocket`, `signal`, or the `dataflow` or `import` that made the change.
      method: string
      path: string
      status: integer or null. Null while the request lasts, and after a crash.
      outcome: object. The reply's ids, names, states and error code.
    example:
      {time: "2027-01-04T09:30:00Z", site: default, who: admin, clientId: null, address: 127.0.0.1, via: http,
       method: POST, path: /streaming-snapshot/v1/default/snapshots/s3/activate, status: 200,
       outcome: {id: s3, name: spring, state: active}}
