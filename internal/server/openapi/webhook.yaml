paths:
  /api/v1/webhook:
    parameters:
      - $ref: "#/components/parameters/project"
    get:
      summary: Read how the project's outgoing webhook stands
      responses:
        "200": {$ref: "#/components/responses/Webhook"}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Set the webhook for new and regressed clusters and expiring suppressions
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [url]
              properties:
                url: {type: string, description: It is a secret that no route gives back.}
      responses:
        "200": {$ref: "#/components/responses/Webhook"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Remove the webhook, and drop the messages that wait for it
      responses:
        "200": {$ref: "#/components/responses/Webhook"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/webhook/test:
    post:
      summary: Queue a test message
      parameters:
        - $ref: "#/components/parameters/project"
      responses:
        "200": {$ref: "#/components/responses/Webhook"}
        default: {$ref: "#/components/responses/Error"}
components:
  responses:
    Webhook:
      description: How the webhook stands.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Webhook"}
  schemas:
    Webhook:
      type: object
      required: [set, waiting]
      properties:
        set: {type: boolean}
        host: {type: string}
        set_at: {$ref: "#/components/schemas/Time"}
        set_by: {type: string}
        waiting: {type: integer, description: The messages not yet delivered.}
        problem: {type: string, description: Why one of them failed.}
