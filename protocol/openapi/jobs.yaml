tag:
  name: Jobs and alerts
  description: A site's recurring work, and its troubles.

placeholders:
  job: {is: string. The job's name., example: quality.check}

paths:
  /control/v1/{site}/jobs:
    get:
      id: listJobs
      summary: List the scheduled jobs
      scopes: [admin]
      paged: true
      reply:
        page:
          jobs: Job[]

  /control/v1/{site}/jobs/{job}:
    get:
      id: getJob
      summary: Show a job and its last runs
      scopes: [admin]
      reply: Job

  /control/v1/{site}/jobs/{job}/run:
    post:
      id: runJob
      summary: Run a job now, and wait
      description: The run covers all that was acknowledged before the request.
      scopes: [admin]
      reply: JobRun
      responses:
        409: The run has failed, and will be tried again.

  /alerts/v1/{site}:
    get:
      id: listAlerts
      summary: List the alerts
      description: The newest first. It answers even if the site has failed.
      scopes: [admin]
      paged: true
      query:
        state?: all|firing|resolved
      reply:
        page:
          alerts: Alert[]
          channels: Channel[]

  /alerts/v1/{site}/test:
    post:
      id: testChannels
      summary: Send a message by each channel
      scopes: [server]
      reply:
        fields:
          channels: Channel[]
      responses:
        409: The config names no channel.

schemas:
  RunState: running|succeeded|failed|interrupted
  Job:
    fields:
      name: {is: string, example: quality.check}
      state: idle|running|retrying
      everySeconds: {is: number or null. Null if it runs only on request., example: 900}
      nextRun: Time or null
      lastSuccess: Time or null
      failures: {is: integer. In a row., example: 0}
      history: JobRun[]. The last 50, newest first.
  JobRun:
    fields:
      job: string
      run: integer
      trigger: schedule|catch_up|retry|request|remainder
      state: RunState
      started: Time
      finished?: Time
      millis?: integer
      message: string
    example: {job: quality.check, run: 12, trigger: request, state: succeeded, started: "2027-01-04T09:30:00Z",
              finished: "2027-01-04T09:30:00.003Z", millis: 3, message: The sink find is running.}
  Alert:
    fields:
      id: integer
      state: firing|resolved
      kind: string. Such as `sink_down` or `rejected_records`.
      subject: string
      summary: string
      message: string
      started: Time
      resolved?: Time
      undelivered: string[]. The channels that have yet to hear its latest news.
    example: {id: 7, state: firing, kind: sink_down, subject: postgres, summary: the sink postgres is down,
              message: connection refused, started: "2027-01-04T09:30:00Z", undelivered: [smtp]}
  Channel:
    fields:
      name: string
      error?: string. Why its last attempt failed.
    example: {name: smtp}
