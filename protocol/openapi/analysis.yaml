tag:
  name: Analysis
  description: SQL over signals and the catalog's history, reports on searches, and the settings of learning.

placeholders:
  name:
    is: string. The job's name, which is also its table's.
    pattern: ^[a-z][a-z0-9_]{0,62}$
    example: clicks
  report: top-queries|no-results|no-clicks|rates

paths:
  /signals/v1/{site}/sql:
    post:
      id: runSql
      summary: Run a query
      description: The tables are `signals`, `catalog`, `prices` and those of the SQL jobs.
      scopes: [read]
      body:
        only:
          sql: Sql
      reply: SqlResult

  /signals/v1/{site}/reports/{report}:
    get:
      id: getReport
      summary: Show how searches went
      scopes: [read]
      query:
        from?: LooseTime. By default 30 days before `to`.
        to?: LooseTime. Not included. By default the end of today.
        limit?: {is: integer. The most queries., minimum: 1, maximum: 10000, default: 20}
        by?: site|variant. `variant` gives rows for each variant of every experiment.
        experiment?: string. Rows for each variant of this one.
        baseline?: string. The variant that `rates` compares the others with. By default `control`, or the first.
      reply: Report

  /signals/v1/{site}/jobs:
    get:
      id: listSqlJobs
      summary: List the SQL jobs
      scopes: [read]
      paged: true
      reply:
        page:
          jobs: SqlJob[]

  /signals/v1/{site}/jobs/{name}:
    put:
      id: putSqlJob
      summary: Keep a query's result as a table
      scopes: [admin]
      body:
        only:
          sql: Sql
          schedule?: Schedule. Without it, later runs are on request.
          name?: &ignored any. Ignored, so that a job can be sent back as it was read.
          job?: *ignored
      reply: SqlJob
    get:
      id: getSqlJob
      summary: Show an SQL job
      scopes: [read]
      reply: SqlJob
    delete:
      id: deleteSqlJob
      summary: Delete an SQL job and its table
      scopes: [admin]
      reply: SqlJob

  /signals/v1/{site}/learning:
    put:
      id: putLearning
      summary: Change the settings that are given
      description: They hold from the next run of `signals.aggregate` on.
      scopes: [admin]
      body: {is: LearningSettings, example: {halfLifeDays: 14}}
      reply: LearningSettings
    get:
      id: getLearning
      summary: Show the settings of learning
      scopes: [read]
      reply: LearningSettings
    delete:
      id: resetLearning
      summary: Restore the default settings
      scopes: [admin]
      reply: LearningSettings

schemas:
  Sql:
    is: string. One SELECT in DuckDB's SQL, of up to 256 KiB.
    example: SELECT type, count(*) AS signals FROM signals GROUP BY type
  SqlResult:
    fields:
      columns: string[]
      types: string[]. DuckDB's.
      rows: any[][]
    example: {columns: [type, signals], types: [VARCHAR, BIGINT], rows: [[click, 912], [purchase, 40]]}
  SqlJob:
    fields:
      name: {is: string, example: clicks}
      sql: Sql
      schedule: {is: "string. A period, or `never`.", example: 1h}
      job: {is: string. The scheduled job that runs it., example: sql.clicks}
  Report:
    fields:
      report: top-queries|no-results|no-clicks|rates
      from: Time
      to: Time
      rows: ReportRow[]
  ReportRow:
    fields:
      experiment?: string
      variant?: string
      query?: string
      searches: integer
      shoppers: integer
      noResults: integer
      clicks: integer
      conversions: integer
      clickRate: Estimate. The share of searches with a click.
      conversionRate: Estimate. The share with a purchase.
      baseline?: string
      clickRateChange?: Estimate. Against the baseline.
      conversionRateChange?: Estimate
    example:
      {query: milk, searches: 70, shoppers: 70, noResults: 0, clicks: 56, conversions: 7,
       clickRate: {value: 0.8, low: 0.6918, high: 0.877}, conversionRate: {value: 0.1, low: 0.0493, high: 0.1923}}
  Estimate:
    description: A value with its 95% interval.
    fields:
      value: number
      low: number
      high: number
  LearningSettings:
    only:
      weights?:
        is: object. By type of signal. Other types teach nothing.
        additionalProperties: {is: number, minimum: 0, maximum: 1000}
        maxProperties: 100
      purchaseTypes?: {is: "string[]", maxItems: 100}
      halfLifeDays?: &days {is: number, minimum: 0.01, maximum: 36500}
      trendingHalfLifeDays?: *days
      repeatCap?: {is: number. The most that one shopper's repeats add up to., minimum: 1, maximum: 1000}
      maxBoost?: {is: number. 1 turns boosts off., minimum: 1, maximum: 100}
      minShoppers?: {is: integer. Before a query is suggested., minimum: 2, maximum: 1000000}
    example:
      {weights: {click: 1, cart: 3, purchase: 10}, purchaseTypes: [purchase], halfLifeDays: 30, trendingHalfLifeDays: 3,
       repeatCap: 2, maxBoost: 5, minShoppers: 5}
