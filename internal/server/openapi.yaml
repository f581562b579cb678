openapi: 3.0.3
info:
  title: Ordo
  version: "1"
  description: >-
    Business numbers and locks. In /v1, numbers and fencing tokens are JSON strings, since they
    may be too long for JavaScript. Errors are RFC 9457 problems; act on their code.
    A token is needed only if the config file defines any.
  license: {name: MIT}
security: [{token: []}, {}]

paths:
  /v1/sequences/{name}/next:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: next
      tags: [numbers]
      summary: Take one number, or a batch
      description: Needs the role use. The settings define a new name, and must agree with an existing one.
      parameters: [{$ref: "#/components/parameters/idempotencyKey"}]
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/CounterRequest"
                - $ref: "#/components/schemas/Settings"
                - type: object
                  properties:
                    count: {type: integer, minimum: 1, maximum: 10000, default: 1}
      responses:
        "200":
          description: The numbers, in order
          content:
            application/json:
              schema:
                type: object
                required: [numbers]
                properties:
                  numbers: {type: array, minItems: 1, items: {type: string}}
        default: &problem {$ref: "#/components/responses/Problem"}

  /getId/{name}:
    parameters: &recipeParameters
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/tenant"
      - $ref: "#/components/parameters/idempotencyKey"
    get:
      operationId: getId
      tags: [numbers]
      summary: Take a number that restarts each day
      description: Needs the role use. HEAD takes no number.
      responses:
        "200":
          description: The number
          content:
            application/json:
              schema: {type: object, required: [data], properties: {data: {type: integer, format: int64}}}
        default: *problem

  /getIdByToday/{name}:
    parameters: *recipeParameters
    get:
      operationId: getIdByToday
      tags: [numbers]
      summary: Take a number from the same counter as getId, printed after today's date
      description: Needs the role use. HEAD takes no number.
      responses:
        "200":
          description: The date and six digits, or more after 999999
          content:
            application/json:
              schema: {type: object, required: [data], properties: {data: {type: string, example: "20200228000001"}}}
        default: *problem

  /v1/sequences:
    get:
      operationId: listSequences
      tags: [sequences]
      summary: List the sequences, or with a tenant those that are kept per tenant
      parameters:
        - {name: prefix, in: query, description: The start of the name, schema: {type: string}}
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                required: [sequences]
                properties:
                  sequences: {type: array, items: {$ref: "#/components/schemas/Sequence"}}
                  next: {$ref: "#/components/schemas/Cursor"}
        default: *problem

  /v1/sequences/{name}:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: getSequence
      tags: [sequences]
      summary: Read a sequence's definition
      parameters: [{$ref: "#/components/parameters/tenant"}]
      responses:
        "200":
          description: The sequence
          content: {application/json: {schema: {$ref: "#/components/schemas/Sequence"}}}
        default: *problem

  /v1/sequences/{name}/last:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: last
      tags: [sequences]
      summary: Read a counter's last number, without taking one
      parameters:
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/scope"
        - {name: date, in: query, description: A date in the period, schema: {type: string}}
        - {name: period, in: query, description: The period's label, schema: {type: string}}
      responses: &counter
        "200":
          description: The counter as it now stands
          content: {application/json: {schema: {$ref: "#/components/schemas/Counter"}}}
        default: *problem

  /v1/sequences/{name}/counters:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      operationId: listCounters
      tags: [sequences]
      summary: List a sequence's counters
      description: A counter is identified by tenant, scope parts and period, in that order. Give the first of those in full, and the start of the next as prefix.
      parameters:
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/scope"
        - {name: prefix, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                required: [counters]
                properties:
                  counters: {type: array, items: {$ref: "#/components/schemas/Counter"}}
                  next: {$ref: "#/components/schemas/Cursor"}
        default: *problem

  /v1/sequences/{name}/advance:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: advance
      tags: [sequences]
      summary: Make the next number value + 1, unless higher ones may have been issued
      description: Needs the role administer.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/CounterRequest"
                - $ref: "#/components/schemas/Settings"
                - {type: object, required: [value], properties: {value: {$ref: "#/components/schemas/Text"}}}
      responses: *counter

  /v1/sequences/{name}/resync:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: resync
      tags: [sequences]
      summary: Advance a counter to its floor
      description: Needs the role administer.
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/CounterRequest"}}}
      responses: *counter

  /v1/sequences/{name}/parse:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: parse
      tags: [sequences]
      summary: Read a printed number back, and verify its check digits
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: {$ref: "#/components/schemas/Text"}
                scope: {$ref: "#/components/schemas/Texts"}
                tenant: {$ref: "#/components/schemas/Text"}
      responses:
        "200":
          description: What the text says
          content:
            application/json:
              schema:
                type: object
                required: [number, scope]
                properties:
                  number: {$ref: "#/components/schemas/Number"}
                  date: {type: string, format: date-time}
                  period: {type: string}
                  scope: {type: array, items: {type: string}, description: Empty for a part that is not printed}
        default: *problem

  /v1/preview:
    post:
      operationId: preview
      tags: [sequences]
      summary: Try a pattern, without taking a number
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Format"
                - type: object
                  properties:
                    scope: {type: object, description: The parts by name, additionalProperties: {$ref: "#/components/schemas/Text"}}
                    date: {type: string}
      responses:
        "200":
          description: The first numbers of the date's period, and of the next
          content:
            application/json:
              schema:
                type: object
                required: [reset, max, samples]
                properties:
                  reset: {type: string}
                  max: {$ref: "#/components/schemas/Number"}
                  samples:
                    type: array
                    items:
                      type: object
                      required: [numbers]
                      properties:
                        period: {type: string}
                        starts: {type: string, format: date-time}
                        numbers: {type: array, items: {type: string}}
        default: *problem

  /v1/locks/{name}/acquire:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: acquire
      tags: [locks]
      summary: Wait for a lock, and take all its keys or none
      description: Needs the role use. If the wait runs out, the problem's code is busy.
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Keys"
                - type: object
                  properties:
                    wait: {type: string, description: From 0s to 1m, example: 3s}
                    lease: {type: string, description: How long the lock stays taken without a renewal, example: 10s}
                    shared: {type: boolean, description: Hold it together with other readers}
                    permits: {type: integer, description: Holders at once, minimum: 1, maximum: 1024}
                    who: {type: string, description: Shown to operators and to rivals, maxLength: 160}
      responses: &grant
        "200":
          description: The grant
          content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}
        default: *problem

  /v1/locks/{name}/renew:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: renew
      tags: [locks]
      summary: Extend a grant
      description: Needs the role use. If it is too late, the problem's code is lost.
      requestBody: &held
        required: true
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Keys"
                - {type: object, required: [holder], properties: {holder: {type: string}}}
      responses: *grant

  /v1/locks/{name}/release:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: release
      tags: [locks]
      summary: Free a grant
      description: Needs the role use. If it had lapsed, been broken or been released, the problem's code is lost.
      requestBody: *held
      responses:
        "200":
          description: It was held until now
          content:
            application/json:
              schema: {type: object, required: [released], properties: {released: {type: boolean}}}
        default: *problem

  /v1/locks/{name}/break:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      operationId: break
      tags: [locks]
      summary: Take a key from its holders
      description: Needs the role administer. The next grant waits until the holders' trust has run out.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                key: {$ref: "#/components/schemas/Text"}
                tenant: {$ref: "#/components/schemas/Text"}
      responses:
        "200":
          description: Whether it had a holder
          content:
            application/json:
              schema: {type: object, required: [broken], properties: {broken: {type: boolean}}}
        default: *problem

  /v1/locks:
    get:
      operationId: listLocks
      tags: [locks]
      summary: List the locks that are held or waited for
      parameters:
        - {name: name, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                required: [locks]
                properties:
                  locks: {type: array, items: {$ref: "#/components/schemas/Lock"}}
                  next: {$ref: "#/components/schemas/Cursor"}
        default: *problem

  /v1/status:
    get:
      operationId: status
      tags: [operating]
      summary: Report the stores' health, and the caller's rights
      responses:
        "200":
          description: The status
          content:
            application/json:
              schema:
                type: object
                required: [version, namespace, redis, ledger, cached, role]
                properties:
                  version: {type: string}
                  namespace: {type: string}
                  redis: {$ref: "#/components/schemas/Store"}
                  ledger: {$ref: "#/components/schemas/Store"}
                  cached: {type: boolean, description: Numbers come through Redis}
                  restored: {type: string, format: date-time, description: When the ledger was seen to be behind what it had confirmed}
                  role: {type: string, enum: [read, use, administer]}
                  tenant: {type: string}
        default: *problem

  /metrics:
    get:
      operationId: metrics
      tags: [operating]
      summary: Report this instance's metrics to Prometheus
      description: Needs a token that is not bound to a tenant.
      responses:
        "200":
          description: The metrics
          content: {text/plain: {schema: {type: string}}}
        default: *problem

  /healthz:
    get:
      operationId: healthz
      tags: [operating]
      summary: Answer as long as the process runs
      security: []
      responses: &well
        "200":
          description: All is well
          content:
            application/json:
              schema: {type: object, required: [status], properties: {status: {type: string, enum: [ok]}}}
        default: *problem

  /readyz:
    get:
      operationId: readyz
      tags: [operating]
      summary: Answer 200 if Redis and the ledger answer, and 503 otherwise
      security: []
      responses: *well

  /openapi.json:
    get:
      operationId: openapi
      tags: [operating]
      summary: Return this document
      security: []
      responses:
        "200":
          description: This document
          content: {application/json: {schema: {type: object}}}
        default: *problem

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    name: {name: name, in: path, required: true, description: Up to 128 bytes, schema: {type: string}}
    tenant: {name: tenant, in: query, schema: {type: string}}
    scope: {name: scope, in: query, description: Once for each part, schema: {type: array, items: {type: string}}}
    after: {name: after, in: query, description: The previous page's next, schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    idempotencyKey:
      name: Idempotency-Key
      in: header
      description: A repeated request with the same key gets the first one's numbers, for 24 hours.
      schema: {type: string, maxLength: 512}

  responses:
    Problem:
      description: The request was refused, or a store failed
      headers:
        Retry-After: {description: "Seconds, with busy, too_many_waiting and unavailable", schema: {type: integer}}
      content:
        application/problem+json:
          schema:
            type: object
            required: [type, title, status, code, detail]
            properties:
              type: {type: string}
              title: {type: string}
              status: {type: integer}
              detail: {type: string, description: "The cause and the remedy, for a person"}
              code:
                type: string
                enum: [invalid, unauthenticated, forbidden, cross_site, no_route, unknown_name, wrong_method, conflict,
                  exhausted, needs_floor, busy, lost, too_large, key_reused, too_many_waiting, unavailable]

  schemas:
    Text:
      description: A string, or an integer that stands for its digits
      oneOf: [{type: string}, {type: integer}]
    Texts: {type: array, items: {$ref: "#/components/schemas/Text"}}
    Number: {type: string, pattern: "^-?[0-9]+$"}
    Cursor: {type: string, description: Pass it as after for the next page. The last page has none.}

    CounterRequest:
      type: object
      properties:
        scope: {$ref: "#/components/schemas/Texts"}
        tenant: {$ref: "#/components/schemas/Text"}
        date: {type: string, description: "The document's own date, in place of now", example: "2023-03-31"}
        period: {type: string, description: "The period's label, in place of a date", example: 2023-03}
        floor: {$ref: "#/components/schemas/Text"}
        expires_in: {type: string, description: For an expiring sequence, example: 90m}
        expires_at: {type: string, description: For an expiring sequence}

    Format:
      type: object
      properties:
        pattern: {type: string, example: "INV-{yyyyMM}-{seq:5}"}
        zone: {type: string, example: Asia/Shanghai}
        reset: {type: string, description: "never, hour, day, week, month, quarter or year"}
        fiscal_start: {$ref: "#/components/schemas/Text"}
        day_start: {type: string, example: "04:00"}
        widen: {type: boolean}
        allow_repeats: {type: boolean}

    Settings:
      allOf:
        - $ref: "#/components/schemas/Format"
        - type: object
          properties:
            start: {$ref: "#/components/schemas/Text"}
            max: {$ref: "#/components/schemas/Text"}
            step: {$ref: "#/components/schemas/Text"}
            offset: {$ref: "#/components/schemas/Text"}
            expiring: {type: boolean}

    Sequence:
      allOf:
        - $ref: "#/components/schemas/Settings"
        - type: object
          required: [name, per_tenant, scope, needs_floor, gapless]
          properties:
            name: {type: string}
            per_tenant: {type: boolean}
            scope: {type: array, items: {type: string}, description: The names of the parts}
            needs_floor: {type: boolean}
            gapless: {type: boolean}
            current: {$ref: "#/components/schemas/Counter"}
            activity:
              type: object
              description: What this instance has lately issued
              required: [rates, used]
              properties:
                rates: {type: array, items: {type: number}, description: Numbers a second for each two seconds of the last two minutes}
                used: {type: number}

    Counter:
      type: object
      required: [scope, last, used]
      properties:
        tenant: {type: string}
        scope: {type: array, items: {type: string}}
        period: {type: string}
        last: {$ref: "#/components/schemas/Number"}
        used: {type: number, minimum: 0, maximum: 1, description: The share of its range}
        in_redis: {type: boolean, description: In listings only}
        expires: {type: string, format: date-time, description: In listings only}

    Keys:
      type: object
      properties:
        key: {$ref: "#/components/schemas/Text"}
        keys: {$ref: "#/components/schemas/Texts"}
        tenant: {$ref: "#/components/schemas/Text"}

    Grant:
      type: object
      description: Rely on it until queued_ms + trust_ms after the request was sent.
      required: [holder, token, keys, queued_ms, trust_ms, renew_after_ms]
      properties:
        holder: {type: string, description: Whoever knows this can renew and release the grant}
        token: {$ref: "#/components/schemas/Number"}
        keys:
          type: array
          items:
            type: object
            required: [key, token, resource]
            properties:
              key: {type: string}
              token: {$ref: "#/components/schemas/Number"}
              resource: {type: string, description: The key's row in the fence table}
        queued_ms: {type: integer}
        trust_ms: {type: integer}
        renew_after_ms: {type: integer, description: Counted like trust_ms}

    Lock:
      type: object
      required: [name, key, holders, waiters]
      properties:
        name: {type: string}
        tenant: {type: string}
        key: {type: string}
        holders: {type: array, items: {$ref: "#/components/schemas/Holder"}}
        waiters: {type: array, items: {$ref: "#/components/schemas/Holder"}}

    Holder:
      type: object
      required: [host, pid, since, shared, broken, behind]
      properties:
        who: {type: string}
        host: {type: string}
        pid: {type: integer}
        since: {type: string, format: date-time}
        token: {$ref: "#/components/schemas/Number"}
        shared: {type: boolean}
        broken: {type: boolean, description: It keeps others out only until its trust has run out}
        behind: {type: integer, description: How many more callers wait in that process}

    Store:
      type: object
      required: [state]
      properties:
        state: {type: string, enum: [up, down, unused]}
        error: {type: string}
