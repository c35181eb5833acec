paths:
  /api/v1/clusters/{id}/changes:
    post:
      summary: Take a decision on a cluster
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ClusterDecision"}
      responses:
        "200":
          description: The cluster; after a merge the whole, and after a split the new one.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Cluster"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/clusters/{id}/history:
    get:
      summary: List what has happened to a cluster and to those merged into it, newest first
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of events.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/ClusterEvent"}}
                  total: {$ref: "#/components/schemas/Total"}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/clusters/{id}/variants:
    get:
      summary: Read a cluster's distinct line pairs and call paths
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: Each list starts with the one seen last.
          content:
            application/json:
              schema:
                type: object
                required: [lines, paths]
                properties:
                  lines: {type: array, items: {$ref: "#/components/schemas/VariantGroup"}}
                  paths: {type: array, items: {$ref: "#/components/schemas/VariantGroup"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/clusters/{id}/related:
    get:
      summary: List the clusters that may be the same defect, the likeliest first
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: At most eight.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      required: [cluster, reason]
                      properties:
                        cluster: {$ref: "#/components/schemas/Cluster"}
                        reason: {type: string}
                  total: {$ref: "#/components/schemas/Total"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/reindex:
    post:
      summary: Rebuild a project's clusters from its stored logs
      parameters:
        - $ref: "#/components/parameters/project"
      responses:
        "200":
          description: What changed.
          content:
            application/json:
              schema:
                type: object
                required: [runs, changed_runs, fingerprints]
                properties:
                  runs: {type: integer}
                  changed_runs: {type: integer}
                  unreadable_runs: {type: array, items: {$ref: "#/components/schemas/ID"}}
                  fingerprints: {type: object, additionalProperties: {$ref: "#/components/schemas/Strings"}, description: What each changed fingerprint became.}
                  created_clusters: {type: array, items: {$ref: "#/components/schemas/ID"}}
                  merged_clusters: {type: array, items: {$ref: "#/components/schemas/ID"}}
                  updated_rules: {type: array, items: {$ref: "#/components/schemas/ID"}}
                  rules_to_widen: {type: array, items: {$ref: "#/components/schemas/ID"}}
        default: {$ref: "#/components/responses/Error"}
components:
  schemas:
    ClusterDecision:
      type: object
      required: [action]
      properties:
        action: {type: string, enum: [confirm, assign, severity, note, link, unlink, propose-fix, fix, reopen, merge, split, undo]}
        note: {type: string, description: May come with any action.}
        owners: {type: array, items: {type: string}, description: "For assign: each is @login, @org/team or an email address, in any case. None hands the cluster back to CODEOWNERS."}
        severity: {type: string, description: "critical, high, medium, low, or empty for none."}
        url: {type: string, description: "For link, unlink and propose-fix."}
        commit: {type: string, description: For fix and propose-fix.}
        into: {$ref: "#/components/schemas/ID"}
        split_by: {type: string, enum: [lines, path]}
        keys: {type: array, items: {type: string}, description: The keys of the line pairs or call paths to split off.}
        by: {type: string, description: The name that a holder of the admin token signs with.}
    ClusterEvent:
      type: object
      required: [id, cluster, action, by, at]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        cluster: {$ref: "#/components/schemas/ID"}
        action: {type: string, description: "An action of a decision, or verified, landed, regressed, ancestry-unknown, refuted, proof-outdated, unmerged, unsplit, reindexed or bisected."}
        by: {type: string}
        at: {$ref: "#/components/schemas/Time"}
        note: {type: string}
        detail: {type: string}
        commit: {type: string}
        run: {$ref: "#/components/schemas/ID"}
        proof: {$ref: "#/components/schemas/ID"}
        part: {$ref: "#/components/schemas/ID"}
        whole: {$ref: "#/components/schemas/ID"}
    VariantGroup:
      type: object
      required: [by, key, sides, reports, last_seen]
      properties:
        by: {type: string, enum: [lines, path]}
        key: {type: string}
        sides: {type: array, items: {type: string}}
        reports: {type: integer}
        last_seen: {$ref: "#/components/schemas/Sighting"}
