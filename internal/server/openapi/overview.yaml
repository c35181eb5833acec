paths:
  /api/v1/overview:
    get:
      summary: Read how a project stands
      description: Races that only pull requests have shown are left out.
      parameters:
        - $ref: "#/components/parameters/project"
      responses:
        "200":
          description: The figures of the overview page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Overview"}
        default: {$ref: "#/components/responses/Error"}
components:
  schemas:
    Overview:
      type: object
      required: [states, weeks, ages, files, owners, incomplete_causes]
      properties:
        states: {type: object, additionalProperties: {type: integer}, description: The clusters in each state.}
        weeks:
          type: array
          description: The last 12 weeks, oldest first. The last ends today, in UTC.
          items:
            type: object
            required: [start, opened, fixed, runs, incomplete]
            properties:
              start: {$ref: "#/components/schemas/Time"}
              opened: {type: integer}
              fixed: {type: integer, description: A fix that has regressed no longer counts.}
              runs: {type: integer}
              incomplete: {type: integer}
        ages: {type: array, items: {$ref: "#/components/schemas/Count"}, description: "Clusters that are not fixed, by age."}
        files: {type: array, items: {$ref: "#/components/schemas/Count"}, description: "The 8 files whose unfixed clusters have the most occurrences."}
        owners: {type: array, items: {$ref: "#/components/schemas/Count"}, description: "Clusters that are not fixed, by owner. An empty name stands for none."}
        incomplete_causes: {type: array, items: {$ref: "#/components/schemas/Count"}, description: "Incomplete runs of those weeks, by the code of their first reason."}
    Count:
      type: object
      required: [name, count]
      properties:
        name: {type: string}
        count: {type: integer}
