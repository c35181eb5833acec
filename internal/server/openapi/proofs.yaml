paths:
  /api/v1/proofs:
    post:
      summary: Upload a proof
      description: >-
        Open to project tokens. The server judges both records and their logs again, and works out
        verified, the rates and the luck for itself. The query is that of an upload of a run.
      parameters:
        - $ref: "#/components/parameters/project"
        - {name: pr, in: query, description: The pull request's number., schema: {type: integer}}
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [proof, before, after]
              properties:
                proof: {type: string, format: binary, description: proof.json}
                before: {type: string, format: binary, description: before/output.log}
                after: {type: string, format: binary, description: after/output.log}
      responses:
        "200": {$ref: "#/components/responses/Proof"}
        "201": {$ref: "#/components/responses/Proof"}
        default: {$ref: "#/components/responses/Error"}
    get:
      summary: List a project's proofs, newest first
      parameters:
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Proof"}}
                  total: {type: integer}
                  next: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/proofs/{id}:
    get:
      summary: Read a proof, with its trials and both records
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200": {$ref: "#/components/responses/Proof"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/proofs/{id}/log:
    get:
      summary: Read the log of one of a proof's records
      parameters:
        - $ref: "#/components/parameters/id"
        - {name: side, in: query, required: true, schema: {type: string, enum: [before, after]}}
      responses:
        "200":
          description: The redacted log.
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}
components:
  responses:
    Proof:
      description: The proof.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Proof"}
  schemas:
    Proof:
      type: object
      required: [id, project, url, verified, refusals, luck, findings, before, after, commit, received_at]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        project: {type: string}
        url: {type: string}
        verified: {type: boolean}
        refusals:
          type: array
          items:
            type: object
            required: [code, message]
            properties: {code: {type: string}, message: {type: string}}
        warnings: {$ref: "#/components/schemas/Strings"}
        luck: {type: number, description: The chance of runs this clean if the change did nothing.}
        runs_needed: {type: integer}
        target: {type: string}
        findings: {type: array, items: {type: object, additionalProperties: true}, description: "Each has a fingerprint, a title, the runs that reported it before and after, its experiments, and fixed."}
        before: {$ref: "#/components/schemas/ProofSide"}
        after: {$ref: "#/components/schemas/ProofSide"}
        change: {type: object, additionalProperties: true}
        command: {$ref: "#/components/schemas/Strings"}
        no_detector: {type: boolean}
        with: {$ref: "#/components/schemas/Strings"}
        interrupted: {type: boolean}
        format: {type: integer}
        commit: {type: string, description: The commit whose arrival on the default branch fixes the clusters.}
        pr: {type: integer}
        received_at: {type: string, format: date-time}
        logs: {type: array, items: {type: object, additionalProperties: true}}
    ProofSide:
      type: object
      required: [commit, runs, failures]
      properties:
        commit: {type: string}
        runs: {type: integer}
        failures: {type: integer}
        trials: {type: array, items: {type: object, additionalProperties: true}}
        record: {type: object, additionalProperties: true}
