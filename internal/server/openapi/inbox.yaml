paths:
  /api/v1/inbox:
    get:
      summary: List first conflicts by harm, each with those that only ever followed it
      description: With neither view nor state, the view is open.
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
        - $ref: "#/components/parameters/pull_request_only"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of the inbox. Uploads change its order, so walk /api/v1/clusters to meet each cluster once.
          content:
            application/json:
              schema:
                type: object
                required: [items, total, views]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/InboxItem"}}
                  total: {type: integer, description: "The clusters of all pages, with the folded ones."}
                  next: {$ref: "#/components/schemas/Next"}
                  views: {type: object, additionalProperties: {type: integer}, description: The total that each view has under the same filters.}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/clusters/changes:
    post:
      summary: Take one decision for up to 1,000 clusters, or for none if any refuses it
      parameters:
        - $ref: "#/components/parameters/project"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              description: Any decision that one cluster takes, but split. A merge with no `into` goes into the oldest.
              required: [clusters, action]
              additionalProperties: true
              properties:
                clusters: {type: array, items: {$ref: "#/components/schemas/ID"}}
                action: {type: string, example: assign}
      responses:
        "200":
          description: The clusters as they are now.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Cluster"}}
                  total: {$ref: "#/components/schemas/Total"}
        default: {$ref: "#/components/responses/Error"}
components:
  parameters:
    view: {name: view, in: query, schema: {type: string, enum: [open, pull-requests, suppressed, fixed, all]}}
    q: {name: q, in: query, description: "Words that must each be part of a variable, function, line, test or owner of it, in any case, or be its fingerprint or its number, as in `#14`.", schema: {type: string}}
    state: {name: state, in: query, schema: {type: string, enum: [new, confirmed, suppressed, fix-proposed, fixed, regressed, not-fixed]}}
    owner: {name: owner, in: query, description: "An owner as CODEOWNERS writes it, or `none`.", schema: {type: string}}
    mine: {name: mine, in: query, description: Only what the person who is signed in or one of their teams owns., schema: {type: boolean}}
    detector: {name: detector, in: query, schema: {type: string, example: tsan}}
    kind: {name: kind, in: query, schema: {type: string, example: data-race}}
    pull_request_only: {name: pull_request_only, in: query, description: Whether only pull requests have shown it., schema: {type: boolean}}
    branch: {name: branch, in: query, description: A branch that reported it., schema: {type: string}}
  schemas:
    InboxItem:
      type: object
      required: [cluster, activity, follower_count]
      properties:
        cluster: {$ref: "#/components/schemas/Cluster"}
        activity: {type: array, items: {type: integer}, description: "The runs that reported it on each of the last 30 days, today last."}
        followers: {type: array, items: {$ref: "#/components/schemas/Cluster"}, description: Up to 10 of those folded under it.}
        follower_count: {type: integer}
