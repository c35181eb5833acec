paths:
  /api/v1/clusters/{id}/bisection:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      summary: Say which commit brought a cluster's race
      description: Answers 422 if the fingerprint is not one of the cluster's.
      parameters:
        - $ref: "#/components/parameters/bisectionTrust"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Bisection"}}}}
      responses:
        "201": {description: It was stored., content: {application/json: {schema: {$ref: "#/components/schemas/BisectionReceipt"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/bisections:
    post:
      summary: Say which commit brought the race with a fingerprint
      description: Open to project tokens. Answers 404 if no run has reported that fingerprint.
      parameters:
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/bisectionTrust"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Bisection"}}}}
      responses:
        "201": {description: It was stored., content: {application/json: {schema: {$ref: "#/components/schemas/BisectionReceipt"}}}}
        default: {$ref: "#/components/responses/Error"}
components:
  parameters:
    bisectionTrust:
      name: trust
      in: query
      description: As for a run. A bisection from a relayed or a fork's job is refused.
      schema: {type: string, enum: [queued, relayed, fork]}
  schemas:
    Bisection:
      type: object
      required: [fingerprint, commit, confidence]
      properties:
        fingerprint: {type: string}
        commit: {type: string}
        author: {type: string}
        subject: {type: string}
        confidence: {type: number, minimum: 0.95, maximum: 1}
    BisectionReceipt:
      type: object
      required: [cluster, url]
      properties:
        cluster: {$ref: "#/components/schemas/ID"}
        url: {type: string}
    Introduction:
      type: object
      description: The commit that brought the race, as the latest bisection found.
      required: [commit, confidence]
      properties:
        commit: {type: string}
        author: {type: string}
        subject: {type: string}
        confidence: {type: number}
        by: {type: string, description: Who sent it.}
        at: {type: string, format: date-time}
