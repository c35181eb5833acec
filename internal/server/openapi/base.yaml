# The files of this folder are merged into one description when it is served.
openapi: 3.0.3
info:
  title: racedesk
  version: "1"
  description: >-
    Collects what race detectors report. Fields and reason codes may be added, so ignore those you
    do not know.
security:
  - bearer: []
paths:
  /healthz:
    get:
      summary: Say whether the server is up
      security: []
      responses:
        "200":
          description: It is up.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status: {type: string, enum: [ok]}
        default: {$ref: "#/components/responses/Error"}
    head:
      summary: The same, with no body
      security: []
      responses:
        "200": {description: It is up.}
  /metrics:
    get:
      summary: Prometheus metrics
      description: Open to the admin token and to the metrics token.
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Error"}
  /api/openapi.yaml:
    get:
      summary: This description
      security: []
      responses:
        "200":
          description: An OpenAPI document.
          content:
            application/yaml:
              schema: {type: object}
components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: The admin token, or on routes that say so a project token.
  parameters:
    project: {name: project, in: query, required: true, description: OWNER/REPO, schema: {type: string}}
    id: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
    limit:
      name: limit
      in: query
      description: More than 500 is taken as 500.
      schema: {type: integer, minimum: 1, default: 50}
    cursor: {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
  responses:
    Error:
      description: >-
        The request was refused, or the server could not carry it out. 413 is for a body past a limit
        (1 MiB, except for uploads and GitHub's webhook), 408 for one that came too slowly, and 503 for overload.
      headers:
        Retry-After:
          description: The seconds after which the same request may succeed. Every 503 for overload has it.
          schema: {type: integer}
      content:
        application/json:
          schema:
            type: object
            required: [message]
            properties:
              message: {type: string, description: Names the cause.}
    Text:
      description: Plain text.
      content:
        text/plain:
          schema: {type: string}
  schemas:
    ID: {type: string, pattern: "^[0-9]+$"}
    Time: {type: string, format: date-time}
    Total: {type: integer, description: The items of all pages.}
    Next: {type: string, description: The cursor of the next page. The last page has none.}
    Strings: {type: array, items: {type: string}}
