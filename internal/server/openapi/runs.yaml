paths:
  /api/v1/runs:
    post:
      summary: Upload a run
      description: >-
        Open to project tokens. An admin's first upload makes the project. The query overrides the
        record. The answer comes once the run is on disk, and a refusal stores nothing. An upload may
        hold 1 GiB once unpacked, 10,000 files, and 6 levels of archives and compression.
      parameters:
        - $ref: "#/components/parameters/project"
        - {name: commit, in: query, schema: {type: string}}
        - {name: branch, in: query, schema: {type: string}}
        - {name: pr, in: query, description: The pull request's number., schema: {type: integer}}
        - {name: run_id, in: query, description: The CI system's name for the run., schema: {type: string}}
        - {name: attempt, in: query, schema: {type: integer}}
        - {name: job, in: query, schema: {type: string}}
        - {name: tested_commit, in: query, description: "The test merge that ran, where commit is the head of a pull request.", schema: {type: string}}
        - {name: trust, in: query, description: "Lowers the trust in the run, so that it sets no baseline or policy.", schema: {type: string, enum: [queued, relayed, fork]}}
      requestBody:
        required: true
        content:
          "*/*":
            schema:
              type: string
              format: binary
              description: One log, or a zip or tar of logs or of a run's folder. Any may be in gzip or zstd.
          multipart/form-data:
            schema:
              type: object
              properties:
                record: {type: string, format: binary, description: record.json}
                policy: {type: string, format: binary, description: .racedesk.yaml}
                ancestry: {type: string, format: binary, description: "A JSON object that maps up to 200 commits to their parents, for a run whose record has none."}
                log: {type: array, items: {type: string, format: binary}, description: Logs or archives.}
      responses:
        "201":
          description: The run, with the server's verdict.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Run"}
        "200":
          description: The same upload was stored before, and this is its run.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Run"}
        default: {$ref: "#/components/responses/Error"}
    get:
      summary: List a project's runs, newest first
      description: Open to project tokens.
      parameters:
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - {name: result, in: query, schema: {$ref: "#/components/schemas/Result"}}
      responses:
        "200":
          description: A page of runs.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Run"}}
                  total: {$ref: "#/components/schemas/Total"}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}:
    get:
      summary: Read a run
      description: Open to project tokens.
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: The run.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Run"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/log:
    get:
      summary: Read a run's redacted logs, one after another
      parameters:
        - $ref: "#/components/parameters/id"
        - {name: file, in: query, description: "Only this one of the run's logs, counted from 0.", schema: {type: integer}}
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/runs/{id}/packet:
    get:
      summary: Read a run's evidence in Markdown
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: The packet.
          content:
            text/markdown:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}
components:
  schemas:
    Result: {type: string, enum: [passed, failed, incomplete]}
    Reasons:
      type: array
      items:
        type: object
        required: [code, message]
        properties:
          code: {type: string, example: finding}
          message: {type: string}
          remedy: {type: string, description: What to do next.}
    Run:
      type: object
      required: [id, project, received_at, result, reasons, race_count, first_conflict, logs, url]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        project: {type: string}
        commit: {type: string}
        branch: {type: string}
        pr: {type: integer}
        run_id: {type: string}
        attempt: {type: integer}
        job: {type: string}
        tested_commit: {type: string, description: "The test merge that ran, where commit is the head of a pull request."}
        trust: {type: string, enum: [queued, relayed, fork], description: "Absent for a run of the project itself."}
        received_at: {$ref: "#/components/schemas/Time"}
        detector: {type: string}
        result: {$ref: "#/components/schemas/Result"}
        reasons: {$ref: "#/components/schemas/Reasons"}
        race_count: {type: integer, description: "The conflicts in the logs, suppressed ones included."}
        first_conflict: {type: string, description: "file:line, or empty."}
        command: {type: array, items: {type: string}, description: "What was run, if the record says."}
        scope: {type: string, description: Which workload the result is about. Absent for a bare log.}
        url: {type: string, description: The run's page.}
        logs:
          type: array
          items:
            type: object
            required: [name, sha256, size]
            properties:
              name: {type: string}
              sha256: {type: string, description: Of the redacted text.}
              size: {type: integer}
        skipped:
          type: array
          description: Files of the upload that were not used.
          items:
            type: object
            required: [name, reason]
            properties:
              name: {type: string}
              reason: {type: string}
        findings:
          type: array
          description: One for each fingerprint. Lists of runs leave it out.
          items: {$ref: "#/components/schemas/Occurrence"}
