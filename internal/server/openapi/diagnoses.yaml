paths:
  /api/v1/clusters/{id}/briefs:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      summary: List a cluster's briefs, newest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: The briefs.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Brief"}}
                  total: {type: integer}
                  next: {type: string}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Store the unmasked brief that answers are checked against
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: {type: string}
                commit: {type: string}
      responses:
        "200": {description: The cluster had it already., content: {application/json: {schema: {$ref: "#/components/schemas/Brief"}}}}
        "201": {description: The brief., content: {application/json: {schema: {$ref: "#/components/schemas/Brief"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/clusters/{id}/diagnoses:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      summary: List a cluster's diagnoses, newest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: The diagnoses.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Diagnosis"}}
                  total: {type: integer}
                  next: {type: string}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Check an answer against its brief, and store it
      description: Answers 422 with each line that is wrong.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [brief, answer]
              properties:
                brief: {$ref: "#/components/schemas/ID"}
                analyst: {type: string}
                answer: {type: string, description: Markdown in the form that the brief gives.}
      responses:
        "200": {description: It was stored before., content: {application/json: {schema: {$ref: "#/components/schemas/Diagnosis"}}}}
        "201": {description: The diagnosis., content: {application/json: {schema: {$ref: "#/components/schemas/Diagnosis"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/clusters/{id}/reproductions:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      summary: Link a run that reproduces a diagnosis
      description: The run must have reported the cluster, and not be the first that did.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [diagnosis, run]
              properties:
                diagnosis: {$ref: "#/components/schemas/ID"}
                run: {$ref: "#/components/schemas/ID"}
      responses:
        "200": {description: The diagnosis., content: {application/json: {schema: {$ref: "#/components/schemas/Diagnosis"}}}}
        default: {$ref: "#/components/responses/Error"}
components:
  schemas:
    Brief:
      type: object
      required: [id, cluster, created_at, text]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        cluster: {$ref: "#/components/schemas/ID"}
        commit: {type: string}
        created_at: {type: string, format: date-time}
        text: {type: string}
    Diagnosis:
      type: object
      required: [id, cluster, brief, analyst, status, created_at, answer, findings]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        cluster: {$ref: "#/components/schemas/ID"}
        brief: {$ref: "#/components/schemas/ID"}
        commit: {type: string}
        after: {type: boolean, description: True when it is about a repair.}
        analyst: {type: string}
        by: {type: string}
        status: {type: string, enum: [hypothesis, reproduced]}
        created_at: {type: string, format: date-time}
        answer: {type: string}
        findings: {type: array, items: {$ref: "#/components/schemas/DiagnosisFinding"}}
        reproduction:
          type: object
          properties:
            run: {$ref: "#/components/schemas/ID"}
            by: {type: string}
            at: {type: string, format: date-time}
    DiagnosisFinding:
      type: object
      properties:
        title: {type: string}
        hazard: {type: string, enum: [producer-consumer, state visibility, writer ordering, contention, check-then-act]}
        severity: {type: string, enum: [critical, high, medium, low]}
        paths:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              title: {type: string}
              steps:
                type: array
                items:
                  type: object
                  properties:
                    text: {type: string}
                    places: {type: array, items: {$ref: "#/components/schemas/SourceLines"}}
        schedules:
          type: array
          items:
            type: object
            properties:
              moves: {type: array, items: {type: object, properties: {path: {type: string}, step: {type: integer}}}}
              bad_state: {type: string}
              verdict: {type: string, enum: [POSSIBLE, IMPOSSIBLE]}
              rule: {type: string}
              earlier: {type: array, items: {type: integer}}
        quotes: {type: array, items: {type: object, properties: {text: {type: string}, place: {$ref: "#/components/schemas/SourceLines"}}}}
        test: {type: string}
    SourceLines:
      type: object
      properties:
        file: {type: string}
        first: {type: integer}
        last: {type: integer}
