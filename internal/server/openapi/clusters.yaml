paths:
  /api/v1/clusters:
    get:
      summary: List a project's clusters, newest first
      description: With no filter, the list holds every cluster.
      parameters:
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/view"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/state"
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/mine"
        - $ref: "#/components/parameters/detector"
        - $ref: "#/components/parameters/kind"
        - $ref: "#/components/parameters/branch"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of clusters.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Cluster"}}
                  total: {$ref: "#/components/schemas/Total"}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/clusters/{id}:
    get:
      summary: Read a cluster, with one of its conflicts in full
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: The cluster.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Cluster"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/clusters/{id}/occurrences:
    get:
      summary: List the runs that reported a cluster, newest first
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of occurrences.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Occurrence"}}
                  total: {$ref: "#/components/schemas/Total"}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
components:
  schemas:
    Cluster:
      type: object
      required: [id, project, title, state, detector, kind, fingerprints, location, occurrences, filed_runs, first_seen, last_seen, url]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        project: {type: string}
        title: {type: string}
        state: {type: string, enum: [new, confirmed, suppressed, fix-proposed, fixed, regressed]}
        detector: {type: string}
        kind: {type: string}
        fingerprints: {$ref: "#/components/schemas/Strings"}
        location: {type: string, description: "The innermost frame of the project's own code, as file:line."}
        occurrences: {type: integer, description: The runs that reported it.}
        filed_runs: {type: integer, description: The runs in which it was the first conflict of a process.}
        first_seen: {$ref: "#/components/schemas/Sighting"}
        last_seen: {$ref: "#/components/schemas/Sighting"}
        files: {$ref: "#/components/schemas/Strings"}
        on_default_branch: {type: boolean}
        pull_request_only: {type: boolean, description: "A pull request has it, and the default branch has not reported it."}
        tests: {$ref: "#/components/schemas/Strings"}
        branches: {$ref: "#/components/schemas/Strings"}
        pull_requests: {type: array, items: {type: integer}, description: "The latest 20, as with tests and branches."}
        blocked_pull_requests: {type: integer}
        last_blocked_at: {$ref: "#/components/schemas/Time"}
        follows: {$ref: "#/components/schemas/ID"}
        merged_into: {$ref: "#/components/schemas/ID"}
        merged: {type: array, items: {$ref: "#/components/schemas/ID"}}
        split_from: {$ref: "#/components/schemas/ID"}
        owners: {$ref: "#/components/schemas/Strings"}
        assigned: {type: boolean, description: "A person named the owners, in place of CODEOWNERS."}
        severity: {type: string, enum: [critical, high, medium, low]}
        links: {$ref: "#/components/schemas/Strings"}
        proposal: {$ref: "#/components/schemas/Fix"}
        fix: {$ref: "#/components/schemas/Fix"}
        url: {type: string, description: The cluster's page.}
        introduced_by: {$ref: "#/components/schemas/Introduction"}
        sample_commit: {type: string, description: The commit of the run that reported the conflict.}
        rate:
          type: object
          description: Among the runs of the workloads that have reported it. Lists of clusters leave it out.
          required: [reports, runs, clean_before, clean_since, luck]
          properties:
            reports: {type: integer, description: A report that was forced is not counted.}
            runs: {type: integer, description: Counted from the first report.}
            clean_before: {type: integer, description: Complete runs before the first report.}
            clean_since: {type: integer, description: Complete runs after the last report.}
            luck: {type: number, description: The chance of that many clean runs in a row if the defect is still there.}
        activity:
          type: array
          description: The runs that reported it on each of the last 30 days (UTC), today last. Lists of clusters leave it out.
          items: {type: integer}
        source:
          type: array
          description: The lines around the accesses of the conflict, where the run captured them.
          items:
            type: object
            required: [file, line, start, text]
            properties:
              file: {type: string}
              line: {type: integer}
              start: {type: integer, description: The number of the first line of the text.}
              text: {type: string}
        conflict:
          type: object
          additionalProperties: true
          description: As `racedesk parse --format json` gives it. Lists of clusters leave it out.
    Fix:
      type: object
      required: [by, at]
      properties:
        commit: {type: string}
        url: {type: string}
        proof: {$ref: "#/components/schemas/ID"}
        by: {type: string}
        at: {$ref: "#/components/schemas/Time"}
        regression: {$ref: "#/components/schemas/Sighting"}
        older_reports: {type: integer, description: Reports since the fix from commits that do not contain it.}
        ancestry_unknown: {type: array, items: {$ref: "#/components/schemas/Sighting"}}
    Sighting:
      type: object
      required: [run, at]
      properties:
        run: {$ref: "#/components/schemas/ID"}
        commit: {type: string}
        at: {$ref: "#/components/schemas/Time"}
    Occurrence:
      type: object
      required: [run, cluster, fingerprint, count, baseline, lines]
      properties:
        run: {$ref: "#/components/schemas/ID"}
        cluster: {$ref: "#/components/schemas/ID"}
        fingerprint: {type: string}
        count: {type: integer, description: The run's conflicts with this fingerprint.}
        forced: {type: boolean, description: "Only a further schedule showed it, so it is no report in the cluster's rate."}
        first: {type: boolean, description: One of them was the first conflict of its process.}
        baseline: {type: string, enum: [new, pre-existing, unknown]}
        log: {type: integer, default: 0, description: An index into the run's logs.}
        test: {type: string}
        lines:
          type: object
          required: [start, end]
          properties:
            start: {type: integer}
            end: {type: integer}
