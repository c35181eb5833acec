paths:
  /api/v1/backup:
    get:
      summary: Take a backup of the database and the logs
      description: For the server's admin. One is taken at a time, and a second gets 409. If it fails on the way, the connection is broken.
      responses:
        "200":
          description: The file that `racedesk restore` reads.
          content:
            application/zstd:
              schema: {type: string, format: binary}
        default: {$ref: "#/components/responses/Error"}
