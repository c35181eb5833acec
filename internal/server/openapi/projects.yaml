paths:
  /api/v1/projects:
    get:
      summary: List the projects
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of projects.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Project"}}
                  total: {$ref: "#/components/schemas/Total"}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/project:
    get:
      summary: Read a project's settings
      parameters:
        - $ref: "#/components/parameters/project"
      responses:
        "200":
          description: The project.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Project"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Change the settings that the body names, and make the project if it is new
      parameters:
        - $ref: "#/components/parameters/project"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                default_branch: {type: string}
                repository_id: {type: integer, format: int64, minimum: 0}
                allow_attested: {type: boolean}
                redact: {$ref: "#/components/schemas/Strings"}
      responses:
        "200":
          description: The project.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Project"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/tokens:
    post:
      summary: Make a project token, and the project if it is new
      parameters:
        - $ref: "#/components/parameters/project"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name]
              properties:
                name: {type: string, maxLength: 100}
      responses:
        "201":
          description: The token, with its secret.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Token"}
        default: {$ref: "#/components/responses/Error"}
    get:
      summary: List a project's tokens
      parameters:
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of tokens.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Token"}}
                  total: {$ref: "#/components/schemas/Total"}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/tokens/{id}:
    delete:
      summary: Revoke a token
      parameters:
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/id"
      responses:
        "204": {description: It no longer works.}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/signin-links:
    post:
      summary: Make a link that signs a browser in as the admin, once and within a day
      responses:
        "201":
          description: The link.
          content:
            application/json:
              schema:
                type: object
                required: [url]
                properties:
                  url: {type: string}
        default: {$ref: "#/components/responses/Error"}
components:
  schemas:
    Project:
      type: object
      required: [name, created_at, default_branch, allow_attested]
      properties:
        name: {type: string}
        created_at: {$ref: "#/components/schemas/Time"}
        default_branch: {type: string, description: "While it is empty, main and master both count."}
        repository_id: {type: integer, format: int64, description: "GitHub's id of the repository whose Actions jobs may upload with an OIDC token."}
        allow_attested: {type: boolean, description: Accept records that another script wrote.}
        redact: {type: array, items: {type: string}, description: Regular expressions whose matches are redacted.}
    Token:
      type: object
      required: [id, project, name, created_at]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        project: {type: string}
        name: {type: string}
        created_at: {$ref: "#/components/schemas/Time"}
        last_used_at: {$ref: "#/components/schemas/Time"}
        token: {type: string, description: The secret. Only the answer that makes it has it.}
