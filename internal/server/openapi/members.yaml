paths:
  /api/v1/members:
    get:
      summary: List a project's members and invitations
      parameters:
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of members.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Member"}}
                  total: {$ref: "#/components/schemas/Total"}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Give someone a role, in place of the one that they had
      parameters:
        - $ref: "#/components/parameters/project"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name, role]
              properties:
                name: {type: string, description: "@LOGIN, a verified email address, github:ID or oidc:SUBJECT."}
                role: {$ref: "#/components/schemas/Role"}
      responses:
        "200": {$ref: "#/components/responses/Member"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/members/{id}:
    patch:
      summary: Change a member's role
      parameters:
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/id"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [role]
              properties:
                role: {$ref: "#/components/schemas/Role"}
      responses:
        "200": {$ref: "#/components/responses/Member"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Take a role or an invitation away
      parameters:
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/id"
      responses:
        "204": {description: It no longer holds.}
        default: {$ref: "#/components/responses/Error"}
components:
  responses:
    Member:
      description: The member.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Member"}
  schemas:
    Role: {type: string, enum: [viewer, triager, admin]}
    Member:
      type: object
      required: [id, project, name, role, granted_by, granted_at]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        project: {type: string}
        name: {type: string, description: "The name of the last sign-in, or the one that was invited."}
        role: {$ref: "#/components/schemas/Role"}
        invited_until: {type: string, format: date-time, description: "Set until someone signs in with the name."}
        granted_by: {type: string}
        granted_at: {$ref: "#/components/schemas/Time"}
