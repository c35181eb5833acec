paths:
  /api/v1/commits/{commit}:
    get:
      summary: Read the verdict over all jobs and attempts of a commit
      description: Open to project tokens. A commit with no run is incomplete.
      parameters:
        - $ref: "#/components/parameters/project"
        - {name: commit, in: path, required: true, description: "The hash, or 7 or more of its digits.", schema: {type: string}}
      responses:
        "200":
          description: The verdict.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CommitVerdict"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/baseline:
    get:
      summary: Read what a job reported on the base commit
      description: Open to project tokens. With no run of that commit, the default branch's latest stands in.
      parameters:
        - $ref: "#/components/parameters/project"
        - {name: job, in: query, schema: {type: string}}
        - {name: detector, in: query, description: Any detector if left out., schema: {type: string}}
        - {name: commit, in: query, description: The base commit., schema: {type: string}}
        - {name: head, in: query, description: The commit that is judged. Its runs are counted and are no baseline., schema: {type: string}}
        - {name: fingerprint, in: query, description: A race to look for in the runs of its ancestors too., schema: {$ref: "#/components/schemas/Strings"}}
      responses:
        "200":
          description: The baseline.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Baseline"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/policy:
    get:
      summary: Read the .racedesk.yaml that the default branch last sent
      description: Open to project tokens.
      parameters:
        - $ref: "#/components/parameters/project"
      responses:
        "200":
          description: The policy. Its text is empty until one is sent.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Policy"}
        default: {$ref: "#/components/responses/Error"}
components:
  schemas:
    CommitVerdict:
      type: object
      required: [commit, result, reasons, required_jobs, runs]
      properties:
        commit: {type: string}
        result: {$ref: "#/components/schemas/Result"}
        reasons: {$ref: "#/components/schemas/Reasons"}
        required_jobs: {$ref: "#/components/schemas/Strings"}
        runs:
          type: array
          description: The runs that no later attempt has replaced.
          items:
            type: object
            required: [id, result]
            properties:
              id: {$ref: "#/components/schemas/ID"}
              job: {type: string}
              attempt: {type: integer}
              result: {$ref: "#/components/schemas/Result"}
    Baseline:
      type: object
      required: [commit, comparable]
      properties:
        commit: {type: string, description: The commit whose runs were used.}
        comparable: {type: boolean, description: False when no complete run shows what is absent from the base.}
        detail: {type: string}
        fingerprints: {$ref: "#/components/schemas/Strings"}
        comparisons:
          type: array
          description: One for each race that was asked for, and that the commit's own runs did not report.
          items:
            type: object
            required: [fingerprint]
            properties:
              fingerprint: {type: string}
              commit: {type: string, description: An earlier commit that reported it.}
              base: {type: object, description: The complete runs of the base., properties: {hits: {type: integer}, runs: {type: integer}}}
              detail: {type: string}
    Policy:
      type: object
      required: [text]
      properties:
        text: {type: string}
        run: {$ref: "#/components/schemas/ID"}
        commit: {type: string}
