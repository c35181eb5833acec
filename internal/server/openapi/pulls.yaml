paths:
  /api/v1/pulls/{number}/commits:
    get:
      summary: List the verdicts of a pull request's commits, its head first and then the newest
      parameters:
        - $ref: "#/components/parameters/project"
        - {name: number, in: path, required: true, schema: {type: integer}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of the commits that have runs.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/CommitVerdict"}}
                  total: {$ref: "#/components/schemas/Total"}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
