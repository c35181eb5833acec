paths:
  /api/v1/review:
    get:
      summary: Read the agenda of the open meeting
      description: A project token may call it.
      parameters:
        - $ref: "#/components/parameters/project"
      responses:
        "200":
          description: The rules, ordered by need.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Agenda"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/meetings:
    post:
      summary: Close the open meeting, and store its minutes
      description: Answers 409 if the number is not the open meeting's.
      parameters:
        - $ref: "#/components/parameters/project"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/CloseMeeting"}}}}
      responses:
        "201":
          description: The closed meeting.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Meeting"}}
        "422": {$ref: "#/components/responses/Refusal"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/meetings/{id}:
    get:
      summary: Read a closed meeting, by its number
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/project"
      responses:
        "200":
          description: The closed meeting.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Meeting"}}
        default: {$ref: "#/components/responses/Error"}
components:
  schemas:
    Agenda:
      type: object
      required: [project, meeting, items, trend]
      properties:
        project: {type: string}
        meeting: {type: integer}
        since: {$ref: "#/components/schemas/Time"}
        items: {type: array, items: {$ref: "#/components/schemas/Suppression"}}
        trend: {type: array, items: {$ref: "#/components/schemas/TrendPoint"}}
    TrendPoint:
      type: object
      required: [at, rules, median_age_days]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        rules: {type: integer}
        median_age_days: {type: integer}
    CloseMeeting:
      type: object
      properties:
        number: {type: integer}
        notes: {type: string}
        by: {type: string, description: "Your name, for the audit trail."}
    Meeting:
      type: object
      required: [number, closed_at, closed_by, minutes]
      properties:
        number: {type: integer}
        closed_at: {$ref: "#/components/schemas/Time"}
        closed_by: {type: string}
        minutes: {type: string, description: "Markdown."}
