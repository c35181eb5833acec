paths:
  /api/v1/clusters/{id}/plan:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      summary: Download a cluster's best plan, as the file that run --plan reads
      description: Answers 404 if the cluster has none.
      responses:
        "200": {description: The plan., content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Store a plan on a cluster
      description: Answers 422 if the plan is malformed, or its fingerprint is not one of the cluster's.
      parameters:
        - $ref: "#/components/parameters/planTrust"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}}
      responses:
        "200": {description: A better plan was there., content: {application/json: {schema: {$ref: "#/components/schemas/PlanReceipt"}}}}
        "201": {description: It was stored., content: {application/json: {schema: {$ref: "#/components/schemas/PlanReceipt"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/plans:
    post:
      summary: Store a plan on the cluster that has its fingerprint
      description: Open to project tokens. Answers 404 if no run has reported that fingerprint.
      parameters:
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/planTrust"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}}
      responses:
        "200": {description: A better plan was there., content: {application/json: {schema: {$ref: "#/components/schemas/PlanReceipt"}}}}
        "201": {description: It was stored., content: {application/json: {schema: {$ref: "#/components/schemas/PlanReceipt"}}}}
        default: {$ref: "#/components/responses/Error"}
components:
  parameters:
    planTrust:
      name: trust
      in: query
      description: As for a run. A plan from a relayed or a fork's job is refused.
      schema: {type: string, enum: [queued, relayed, fork]}
  schemas:
    PlanReceipt:
      type: object
      required: [cluster, url, kept]
      properties:
        cluster: {$ref: "#/components/schemas/ID"}
        url: {type: string}
        kept: {type: boolean, description: False if the cluster has a better plan for the same race.}
    Plan:
      type: object
      description: A set of pauses under which one race fires.
      required: [format, fingerprint, program, pauses]
      properties:
        format: {type: integer, enum: [1]}
        fingerprint: {type: string}
        title: {type: string}
        program: {type: string, description: "A Go package's import path, or an executable's name."}
        tests: {$ref: "#/components/schemas/Strings"}
        processors: {type: integer, description: GOMAXPROCS.}
        shuffle: {type: integer, description: The seed of the tests' order.}
        pauses:
          type: array
          nullable: true
          maxItems: 64
          items:
            type: object
            required: [at]
            properties:
              at: {$ref: "#/components/schemas/PlanPoint"}
              skip: {type: integer, description: The visits that pass first.}
              times: {type: integer, description: How often a hold may run its full length.}
              hold_ms: {type: integer, description: The longest that a hold takes.}
              until: {type: array, items: {$ref: "#/components/schemas/PlanPoint"}, description: A hold ends when another thread is at one of these.}
              then_us: {type: integer, description: How long a hold goes on after that.}
              prefer: {type: integer, description: "The case, counted from 1, that a select takes whenever it is ready."}
        rate: {$ref: "#/components/schemas/PlanRate"}
        plain_rate: {$ref: "#/components/schemas/PlanRate"}
        steps:
          type: array
          items:
            type: object
            required: [thread, text]
            properties:
              thread: {type: string}
              text: {type: string}
              file: {type: string}
              line: {type: integer}
              access: {type: boolean, description: One of the two steps that race.}
    PlanRate:
      type: object
      description: The fresh runs in which the race fired. It is left out where nothing was measured.
      required: [hits, runs]
      properties:
        hits: {type: integer}
        runs: {type: integer}
    PlanPoint:
      type: object
      description: A statement, known by its function and its text.
      required: [file, function, statement, line]
      properties:
        file: {type: string}
        package: {type: string, description: Set in a dependency.}
        function: {type: string}
        statement: {type: string}
        repeat: {type: integer, description: The like statements before it in the function.}
        after: {type: boolean, description: Just after the statement has run.}
        line: {type: integer}
        under: {type: object, additionalProperties: true, description: "A call, in the same form. Only visits that come through it count."}
