paths:
  /api/v1/check:
    post:
      summary: Check that the database and the logs are whole and consistent
      description: For the server's admin. It changes nothing, and answers once every log has been read.
      responses:
        "200":
          description: What the check found.
          content:
            application/json:
              schema:
                type: object
                required: [consistent, problems, more_problems, runs, clusters, logs, unused_logs]
                properties:
                  consistent: {type: boolean}
                  problems: {type: array, items: {type: string}, description: "Up to 100 sentences for people, whose wording may change."}
                  more_problems: {type: boolean, description: There are others than those named.}
                  runs: {type: integer}
                  clusters: {type: integer, description: "Those merged into others are left out."}
                  logs: {type: integer, description: Runs with the same log share one.}
                  unused_logs: {type: integer, description: Log files that nothing refers to. They are no problem.}
        default: {$ref: "#/components/responses/Error"}
