paths:
  /api/v1/suppressions:
    get:
      summary: List a project's suppressions, newest first
      description: A project token may call it.
      parameters:
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - {name: removed, in: query, description: List removed rules too., schema: {type: boolean}}
      responses:
        "200":
          description: A page of suppressions. Each names only its first few clusters.
          content:
            application/json: {schema: {$ref: "#/components/schemas/SuppressionList"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Add a suppression
      parameters:
        - $ref: "#/components/parameters/project"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewSuppression"}}}}
      responses:
        "201":
          description: The suppression.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Suppression"}}
        "422": {$ref: "#/components/responses/Refusal"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/suppressions/preview:
    post:
      summary: Show the known clusters that a rule would hide, and save nothing
      parameters:
        - $ref: "#/components/parameters/project"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewSuppression"}}}}
      responses:
        "200":
          description: The rule as it would be saved, or with the refusal that it would meet.
          content:
            application/json: {schema: {$ref: "#/components/schemas/RulePreview"}}
        "422": {$ref: "#/components/responses/Refusal"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/suppressions/import:
    post:
      summary: Import rules, the unfinished ones as drafts
      description: The body is the JSON export. A rule that the registry has, or once had, is left as it is.
      parameters:
        - $ref: "#/components/parameters/project"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/RuleImport"}}}}
      responses:
        "200":
          description: What became of each rule.
          content:
            application/json: {schema: {$ref: "#/components/schemas/ImportResults"}}
        "422": {$ref: "#/components/responses/Refusal"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/suppressions/adopt:
    post:
      summary: Plan or save one rule for each open cluster
      parameters:
        - $ref: "#/components/parameters/project"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/AdoptRequest"}}}}
      responses:
        "200":
          description: The rules. Those that were saved have an id.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Adoptions"}}
        "422": {$ref: "#/components/responses/Refusal"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/suppressions/export:
    get:
      summary: Export the rules that have not been removed
      description: A project token may call it.
      parameters:
        - $ref: "#/components/parameters/project"
        - {name: format, in: query, schema: {type: string, enum: [native, json, csv], default: native}}
        - {name: job, in: query, description: The job that a native file is for., schema: {type: string}}
      responses:
        "200":
          description: The file.
          content:
            application/json: {schema: {$ref: "#/components/schemas/RuleExport"}}
            text/plain: {schema: {type: string}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/suppressions/{id}:
    get:
      summary: Read a suppression, with all its clusters
      description: A project token may call it.
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: The suppression.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Suppression"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/suppressions/{id}/changes:
    post:
      summary: Complete, renew, reassign, narrow, widen, move, keep or remove a suppression
      description: Answers 409 if the revision is not the latest, or the meeting is not the open one.
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/RuleChange"}}}}
      responses:
        "200":
          description: The suppression.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Suppression"}}
        "422": {$ref: "#/components/responses/Refusal"}
        default: {$ref: "#/components/responses/Error"}
components:
  responses:
    Refusal:
      description: Something is missing, malformed or too broad.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Refusal"}}
  schemas:
    NewSuppression:
      type: object
      description: It needs a pattern or a cluster, and the four parts. With both, the pattern is approved for that cluster alone.
      properties:
        pattern: {type: string, description: "TYPE:PATTERN, in ThreadSanitizer's syntax."}
        detector: {type: string}
        job: {type: string}
        cluster: {$ref: "#/components/schemas/ID"}
        owner: {type: string}
        reason: {type: string}
        removal_condition: {$ref: "#/components/schemas/RemovalCondition"}
        expires_at: {type: string, description: "YYYY-MM-DD, or an RFC 3339 time."}
        links: {$ref: "#/components/schemas/Strings"}
        by: {type: string, description: "Your name, for the audit trail."}
    RuleChange:
      type: object
      description: Complete takes the four parts, renew a later expiry and a removal condition, reassign the owner, move the job (none for every job), and narrow the pattern, detector, job, clusters or an earlier expiry.
      properties:
        action: {type: string, description: "complete, renew, reassign, narrow, widen, move, keep or remove."}
        revision: {type: integer, description: "The revision that you saw."}
        why: {type: string, description: "Needed for all but keep."}
        by: {type: string, description: "Your name, for the audit trail."}
        meeting: {type: integer, description: "The open meeting's number, if this is its decision."}
        owner: {type: string}
        reason: {type: string}
        removal_condition: {$ref: "#/components/schemas/RemovalCondition"}
        expires_at: {type: string, description: "YYYY-MM-DD, or an RFC 3339 time."}
        pattern: {type: string, description: "TYPE:PATTERN, in ThreadSanitizer's syntax."}
        detector: {type: string}
        job: {type: string}
        clusters: {type: array, items: {$ref: "#/components/schemas/ID"}, description: "Those that narrow keeps, or widen adds."}
        variables: {type: array, items: {type: string}, description: "What widen approves in those clusters, as in drift_variables. By default, what raced outside pull requests, or else in the last run."}
    RuleImport:
      type: object
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Rule"}}
        preview: {type: boolean, description: "Save nothing."}
        by: {type: string, description: "Your name, for the audit trail."}
    AdoptRequest:
      type: object
      description: The owner is for clusters that CODEOWNERS gives none. The other parts have defaults.
      properties:
        clusters: {type: array, items: {$ref: "#/components/schemas/ID"}, description: "The clusters whose rules are saved. With none it is a preview."}
        codeowners: {type: string, description: "The text of a CODEOWNERS file."}
        owner: {type: string}
        reason: {type: string}
        removal_condition: {$ref: "#/components/schemas/RemovalCondition"}
        expires_at: {type: string, description: "YYYY-MM-DD, or an RFC 3339 time."}
        by: {type: string, description: "Your name, for the audit trail."}
    Refusal:
      type: object
      required: [message]
      properties:
        message: {type: string}
        missing: {$ref: "#/components/schemas/Strings"}
        too_broad: {type: boolean}
        narrowest: {$ref: "#/components/schemas/Strings"}
    RulePreview:
      type: object
      required: [rule, hides]
      properties:
        rule: {$ref: "#/components/schemas/Rule"}
        hides: {type: array, items: {$ref: "#/components/schemas/ClusterRef"}}
        narrowest: {$ref: "#/components/schemas/Strings"}
        refusal: {$ref: "#/components/schemas/Refusal"}
    RuleExport:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Rule"}}
    SuppressionList:
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Suppression"}}
        total: {$ref: "#/components/schemas/Total"}
        next: {$ref: "#/components/schemas/Next"}
    ImportResults:
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/ImportResult"}}
        total: {$ref: "#/components/schemas/Total"}
    Adoptions:
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Adoption"}}
        total: {$ref: "#/components/schemas/Total"}
    ImportResult:
      type: object
      required: [outcome, rule, state]
      properties:
        outcome: {type: string, enum: [added, completed, unchanged]}
        rule: {$ref: "#/components/schemas/Rule"}
        state: {type: string, enum: [active, draft, expired, removed]}
        problem: {type: string}
    Adoption:
      type: object
      required: [cluster, rule]
      properties:
        cluster: {$ref: "#/components/schemas/ClusterRef"}
        rule: {$ref: "#/components/schemas/Rule"}
    ClusterRef:
      type: object
      required: [title, fingerprint]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        title: {type: string}
        fingerprint: {type: string}
    RemovalCondition:
      type: object
      required: [kind]
      properties:
        kind: {type: string, description: "manual (with text), date (date), not-hit (runs), issue-closed (issue), dependency (module, version) or fix-verified."}
        text: {type: string}
        date: {type: string}
        runs: {type: integer}
        issue: {type: string, description: "The URL of an issue or pull request, or OWNER/REPO#NUMBER."}
        module: {type: string}
        version: {type: string}
    Rule:
      type: object
      required: [target, owner, reason]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        target: {type: string, enum: [pattern, cluster]}
        pattern: {type: string, description: "TYPE:PATTERN, in ThreadSanitizer's syntax."}
        detector: {type: string}
        job: {type: string}
        fingerprints: {$ref: "#/components/schemas/Strings"}
        variables: {$ref: "#/components/schemas/Strings"}
        suggested_owner: {type: string}
        owner: {type: string}
        reason: {type: string}
        removal_condition: {$ref: "#/components/schemas/RemovalCondition"}
        expires_at: {$ref: "#/components/schemas/Time"}
        created_at: {$ref: "#/components/schemas/Time"}
        links: {$ref: "#/components/schemas/Strings"}
    AuditEntry:
      type: object
      required: [action, by, at]
      properties:
        action: {type: string}
        by: {type: string}
        at: {$ref: "#/components/schemas/Time"}
        why: {type: string}
        detail: {type: string}
        meeting: {type: integer}
    Need:
      type: object
      required: [kind, detail]
      properties:
        kind: {type: string, enum: [condition-met, expired, drifting, stale, draft, expiring, manual]}
        detail: {type: string}
    RuleUsage:
      type: object
      required: [hits, native_hits, quiet_runs]
      properties:
        hits: {type: integer, description: "Runs in which it matched."}
        native_hits: {type: integer, description: "Reports that the detector itself hid under it."}
        quiet_runs: {type: integer, description: "Runs since the last hit that would have hit it."}
        last_hit_at: {$ref: "#/components/schemas/Time"}
        by_week: {type: object, description: Hits by the Monday of their week., additionalProperties: {type: integer}}
        drift: {$ref: "#/components/schemas/Strings"}
        drift_variables: {type: array, items: {type: string}, description: "What raced in the drift, each as NAME@FINGERPRINT."}
    Suppression:
      type: object
      required: [id, target, owner, reason, revision, state, history, usage, needs, age_days, hidden_count, hides]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        target: {type: string, enum: [pattern, cluster]}
        pattern: {type: string, description: "TYPE:PATTERN, in ThreadSanitizer's syntax."}
        detector: {type: string}
        job: {type: string}
        fingerprints: {$ref: "#/components/schemas/Strings"}
        variables: {$ref: "#/components/schemas/Strings"}
        suggested_owner: {type: string}
        owner: {type: string}
        reason: {type: string}
        removal_condition: {$ref: "#/components/schemas/RemovalCondition"}
        expires_at: {$ref: "#/components/schemas/Time"}
        created_at: {$ref: "#/components/schemas/Time"}
        links: {$ref: "#/components/schemas/Strings"}
        url: {type: string, description: "The rule's page."}
        revision: {type: integer}
        state: {type: string, enum: [active, draft, expired, removed]}
        problem: {type: string, description: "Why it hides nothing: it is not in force, or no run is of its job."}
        progress: {type: string, description: "How its removal condition stands."}
        removed_at: {$ref: "#/components/schemas/Time"}
        age_days: {type: integer}
        history: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
        usage: {$ref: "#/components/schemas/RuleUsage"}
        needs: {type: array, items: {$ref: "#/components/schemas/Need"}}
        hidden_count: {type: integer}
        hides: {type: array, items: {$ref: "#/components/schemas/ClusterRef"}}
        drifts: {type: array, items: {$ref: "#/components/schemas/ClusterRef"}}
        narrowest: {type: string, description: "A narrower pattern that would do."}
        changes: {$ref: "#/components/schemas/Strings"}
        decision: {$ref: "#/components/schemas/AuditEntry"}
