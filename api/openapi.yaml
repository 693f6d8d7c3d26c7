openapi: 3.1.0
info:
  title: Baton
  version: "1"
  description: |
    Enqueue and follow background jobs. Only kinds with the option `worker.AllowAPI` can be reached, also by ID.

    A body may take 4 MiB and be nested 64 deep. A request with a field that is not listed here is refused. A later
    release may add fields to replies. Any other path gets a 404, and any other method a 405, each with an `Error`.
servers:
  - url: /api
    description: Where `baton web` serves it
security:
  - token: []

paths:
  /v1/jobs:
    post:
      operationId: enqueue
      summary: Enqueue a job
      parameters:
        - name: Idempotency-Key
          in: header
          description: In place of `idempotency_key`.
          schema: {type: string, minLength: 1, maxLength: 200}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewJob"}
      responses:
        "200":
          description: No job was enqueued, since one has the same idempotency, unique or limit key. The ID is that job's.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Stored"}
        "201":
          description: The job was enqueued.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Stored"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/ReadOnly"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/jobs/batch:
    post:
      operationId: enqueueMany
      summary: Enqueue up to 1,000 jobs
      description: Every job is checked before any is stored. After a status from 400 to 499, none was enqueued.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [jobs]
              properties:
                jobs:
                  type: array
                  maxItems: 1000
                  items: {$ref: "#/components/schemas/NewJob"}
      responses:
        "200":
          description: Each job was enqueued or is a duplicate. They are in the order of the request.
          content:
            application/json:
              schema:
                type: object
                required: [jobs]
                properties:
                  jobs:
                    type: array
                    items: {$ref: "#/components/schemas/Stored"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/ReadOnly"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "503":
          description: Redis failed. `jobs` says what became of each, in the order of the request.
          content:
            application/json:
              schema:
                type: object
                required: [error, jobs]
                properties:
                  error: {$ref: "#/components/schemas/Failure"}
                  jobs:
                    type: array
                    items:
                      type: object
                      required: [outcome]
                      properties:
                        id: {type: string, description: "If it was enqueued, or is a duplicate."}
                        outcome:
                          type: string
                          enum: [enqueued, duplicate, not_enqueued, unknown]
                          description: An `unknown` job may have been enqueued. With an idempotency key it is safe to send again.

  /v1/jobs/{id}:
    get:
      operationId: status
      summary: Read a job's status
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The job, without its arguments. A secret value is replaced by `[secret]`.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/jobs/{id}/progress:
    get:
      operationId: progress
      summary: Read a job's progress
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The progress as of the job's last commit.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Progress"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/jobs/{id}/errors:
    get:
      operationId: rowErrors
      summary: Read a page of a step's row errors
      parameters:
        - $ref: "#/components/parameters/ID"
        - name: step
          in: query
          required: true
          description: One of the steps in the job's progress.
          schema: {type: string}
        - name: offset
          in: query
          schema: {type: integer, minimum: 0, maximum: 2147483647, default: 0}
        - name: limit
          in: query
          schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
      responses:
        "200":
          description: The errors, in order of row.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/RowErrors"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/jobs/{id}/signal:
    post:
      operationId: signal
      summary: Send a job a signal
      description: |
        A signal that comes before the job awaits it is kept, and its type is checked when the job reads it. Each name
        takes one value. The same again changes nothing, and another gets a 409.
      parameters:
        - $ref: "#/components/parameters/ID"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name, value]
              properties:
                name: {type: string, minLength: 1, maxLength: 200}
                value: {description: "Any JSON of the type that the job awaits, up to 64 KiB."}
      responses:
        "204": {description: The job has the signal.}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/ReadOnly"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/WrongState"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/jobs/{id}/pause:
    post:
      operationId: pause
      summary: Hold a job and its children
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "204": {description: "The job is paused or, if it is running, will be at its next boundary."}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/ReadOnly"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/WrongState"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/jobs/{id}/resume:
    post:
      operationId: resume
      summary: Let a paused job carry on
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "204": {description: "The job was paused, and carries on."}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/ReadOnly"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/WrongState"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/jobs/{id}/cancel:
    post:
      operationId: cancel
      summary: End a job and its children for good
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "204": {description: "The job is cancelled or, if it is running, will be at its next boundary."}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/ReadOnly"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/WrongState"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/openapi.yaml:
    get:
      operationId: describe
      summary: Read this file
      responses:
        "200":
          description: This file.
          content:
            application/yaml: {}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "429": {$ref: "#/components/responses/TooManyGuesses"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    ID:
      name: id
      in: path
      required: true
      schema: {type: string}

  responses:
    Malformed:
      description: The body is not JSON, has a name twice or is nested too deep, or the query cannot be read or does not belong.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Unauthorized:
      description: The token is missing or wrong.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    ReadOnly:
      description: The API is read-only.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    NotFound:
      description: There is no such job, or it is no longer kept, or its kind lacks the option.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    WrongState:
      description: That does not apply to the job as it is.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    TooLarge:
      description: The body is over 4 MiB, or a batch has over 1,000 jobs.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Invalid:
      description: A field is wrong, and nothing was changed. `problems` names it.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    TooManyGuesses:
      description: Too many wrong tokens came from the same address, so this one was not checked. See the header `Retry-After`.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Unavailable:
      description: With the code `full`, Redis refused a write. With `unavailable`, a write may or may not have taken effect.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}

  schemas:
    NewJob:
      type: object
      additionalProperties: false
      required: [kind]
      properties:
        kind: {type: string, minLength: 1, maxLength: 200}
        args:
          description: The arguments, as Go's encoding/json would write them, up to 1 MiB. The default is an empty object.
        idempotency_key:
          type: [string, "null"]
          minLength: 1
          maxLength: 200
          description: Up to 200 bytes. It names one job of the kind, until 24 hours after that has ended, whatever the arguments.
        run_at: {type: [string, "null"], format: date-time}
        priority: {type: [integer, "null"], minimum: -99, maximum: 99, description: "Higher goes first. The default is the kind's."}
        tags:
          type: [array, "null"]
          maxItems: 16
          items: {type: string, minLength: 1, maxLength: 200}

    Stored:
      type: object
      required: [id, outcome]
      properties:
        id: {type: string}
        outcome: {type: string, enum: [enqueued, duplicate]}

    State:
      type: string
      enum: [scheduled, retrying, blocked, throttled, ready, running, waiting, paused, dead, completed, cancelled]
      description: A job has ended once it is completed, dead or cancelled.

    Status:
      type: object
      required: [id, kind, state, queue, priority, enqueued, attempts]
      properties:
        id: {type: string}
        kind: {type: string}
        state: {$ref: "#/components/schemas/State"}
        requested: {type: string, description: "What a running job will do at its next boundary, such as pause or cancel."}
        queue: {type: string}
        priority: {type: integer}
        tenant: {type: string}
        tags: {type: array, items: {type: string}}
        enqueued: {type: string, format: date-time}
        due: {type: string, format: date-time, description: While it is scheduled or retrying.}
        ended: {type: string, format: date-time}
        attempts: {type: integer, description: Errors since it last made progress.}
        error: {type: string, description: "The last one, unless the job has got past it."}
        result: {description: What its handler gave to worker.SetResult.}
        awaits:
          type: object
          required: [signal, example]
          properties:
            signal: {type: string}
            deadline: {type: string, format: date-time}
            example: {description: "A value of the signal's type, with zeros to fill in."}
            refused: {type: string, description: Why the job dropped the last value that it was sent.}

    Progress:
      type: object
      required: [state, done, failed, steps]
      properties:
        state: {$ref: "#/components/schemas/State"}
        done: {type: integer, format: int64, description: "Rows, of the loop that has the most or else of all children."}
        failed: {type: integer, format: int64, description: "Rows, over all loops and children."}
        steps:
          type: array
          description: Those that have begun, in order.
          items:
            type: object
            required: [name, finished, done, failed, errors]
            properties:
              name: {type: string}
              finished: {type: boolean}
              done: {type: integer, format: int64}
              failed: {type: integer, format: int64}
              errors: {type: integer, format: int64, description: A failed row may have several.}
              fraction: {type: number, minimum: 0, maximum: 1, description: Absent while the total is not known.}
              seconds_left: {type: number, description: Absent while there is no estimate.}
              updated: {type: string, format: date-time}

    RowErrors:
      type: object
      required: [errors, total]
      properties:
        errors:
          type: array
          items:
            type: object
            required: [row, message]
            properties:
              row: {type: integer, format: int64, description: "As a spreadsheet shows it, or else counted from 1."}
              code: {type: string}
              column: {type: string}
              value: {type: string}
              message: {type: string}
        total: {type: integer, format: int64}
        next_offset: {type: integer, description: Absent on the last page.}

    Error:
      type: object
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/Failure"}

    Failure:
      type: object
      required: [code, message]
      properties:
        code:
          type: string
          enum: [malformed, unauthorized, read_only, not_found, method_not_allowed, wrong_state, too_large, invalid, too_many_guesses, unavailable, full]
        message: {type: string}
        problems:
          type: array
          items:
            type: object
            required: [field, message]
            properties:
              field: {type: string, description: "Such as jobs[2].args.company. It is empty for the whole body."}
              message: {type: string}
