paths:
  /api/v1/clusters:
    get:
      summary: List a project's clusters, newest first
      parameters:
        - $ref: "#/components/parameters/project"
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
        state: {type: string, example: new}
        detector: {type: string}
        kind: {type: string}
        fingerprints: {$ref: "#/components/schemas/Strings"}
        location: {type: string, description: "The innermost frame of the project's own code, as file:line."}
        occurrences: {type: integer, description: The runs that reported it.}
        filed_runs: {type: integer, description: The runs in which it was the first conflict of a process.}
        first_seen: {$ref: "#/components/schemas/Sighting"}
        last_seen: {$ref: "#/components/schemas/Sighting"}
        url: {type: string, description: The cluster's page.}
        conflict:
          type: object
          additionalProperties: true
          description: As `racedesk parse --format json` gives it. Lists of clusters leave it out.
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
        first: {type: boolean, description: One of them was the first conflict of its process.}
        baseline: {type: string, enum: [new, pre-existing, unknown]}
        log: {type: integer, default: 0, description: An index into the run's logs.}
        lines:
          type: object
          required: [start, end]
          properties:
            start: {type: integer}
            end: {type: integer}
