paths:
  /api/v1/github/webhook:
    post:
      summary: Receive a webhook from GitHub
      description: It takes no token, and must be signed with the webhook secret. A server with no secret answers 404.
      security: []
      responses:
        "202":
          description: The work that it calls for is stored.
          content:
            application/json:
              schema: {type: object, required: [message], properties: {message: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/github/setup:
    get:
      summary: Check the GitHub set-up of a project
      parameters:
        - $ref: "#/components/parameters/project"
      responses:
        "200":
          description: Each point that was checked. One that is in order has no problem.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  total: {type: integer}
                  items:
                    type: array
                    items: {type: object, required: [name], properties: {name: {type: string}, problem: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/deliveries:
    get:
      summary: List the deliveries that wait, with the failing ones first
      parameters:
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of deliveries.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  total: {type: integer}
                  next: {type: string}
                  items: {type: array, items: {$ref: "#/components/schemas/Delivery"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/deliveries/retry:
    post:
      summary: Try the deliveries that wait again now
      parameters:
        - $ref: "#/components/parameters/project"
      responses:
        "204": {description: They are due at once.}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/clusters/{id}/issue:
    get:
      summary: Read the GitHub issue that was opened from a cluster
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200": {$ref: "#/components/responses/ClusterIssue"}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Open a GitHub issue from a cluster
      description: A cluster gets one issue, however often it is asked for. The answer is 202 while GitHub has not taken it.
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200": {$ref: "#/components/responses/ClusterIssue"}
        "202": {$ref: "#/components/responses/ClusterIssue"}
        default: {$ref: "#/components/responses/Error"}
components:
  responses:
    ClusterIssue:
      description: The issue.
      content:
        application/json:
          schema:
            type: object
            required: [state]
            properties:
              state: {type: string, enum: [pending, open, closed]}
              number: {type: integer}
              url: {type: string}
              problem: {type: string, description: Why a pending issue has not been opened yet.}
  schemas:
    Delivery:
      type: object
      required: [title, attempts]
      properties:
        title: {type: string}
        attempts: {type: integer}
        problem: {type: string, description: Why the last attempt failed.}
        failing_since: {$ref: "#/components/schemas/Time"}
        next_attempt_at: {$ref: "#/components/schemas/Time"}
