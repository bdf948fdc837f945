openapi: 3.0.3
info:
  title: routelog
  version: "1"
  description: |
    Read-only questions about one node's history, or with `fleet` about its peers' too. Times are in UTC. Later versions may add fields.

    A paged answer has `next` until its last page: pass it back as `after`, with the position pinned to
    the first page's `seq`. A page may be short, or empty, and still not be the last.
security:
  - {}
  - token: []
paths:
  /v1/status:
    get:
      operationId: status
      summary: Is the node well?
      parameters:
        - $ref: "#/components/parameters/fleet"
      responses:
        "200": {description: The status., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Status"}, {$ref: "#/components/schemas/FleetStatus"}]}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/doctor:
    get:
      operationId: doctor
      summary: What is wrong at a position. For `now`, the node judges the tables that it serves, even while it cannot record them.
      parameters:
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/fleet"
      responses:
        "200": {description: The findings., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Diagnosis"}, {$ref: "#/components/schemas/FleetDiagnosis"}]}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/brokers:
    get:
      operationId: brokers
      summary: The brokers at a position.
      parameters:
        - $ref: "#/components/parameters/at"
      responses:
        "200": {description: The brokers., content: {application/json: {schema: {$ref: "#/components/schemas/Brokers"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/events:
    get:
      operationId: events
      summary: One page of the events that match every filter given.
      parameters:
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/topicFilter"
        - $ref: "#/components/parameters/broker"
        - $ref: "#/components/parameters/kind"
        - $ref: "#/components/parameters/all"
        - $ref: "#/components/parameters/admin"
        - $ref: "#/components/parameters/caller"
        - $ref: "#/components/parameters/brief"
        - {name: newest, in: query, description: Newest first., schema: {type: boolean}}
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/fleet"
      responses:
        "200": {description: The events., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Events"}, {$ref: "#/components/schemas/FleetEvents"}]}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/events/stream:
    get:
      operationId: follow
      summary: The events that match, then new ones as they become durable.
      description: |
        Server-sent events. Each message has an Event as `data` and its `seq` as `id`. `Last-Event-ID`
        overrides `after`. Comments keep the connection alive. A last message of type `end` says that
        `until` was reached; one of type `error` holds an Error.

        With `fleet`, there is no `after` and no `id`. A message of type `rows` holds a list of FleetEvent.
        `listed` marks the present, and `dropped` the loss of a node. Those two and `end` hold a FleetEvents
        with no events.
      parameters:
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/topicFilter"
        - $ref: "#/components/parameters/broker"
        - $ref: "#/components/parameters/kind"
        - $ref: "#/components/parameters/all"
        - $ref: "#/components/parameters/admin"
        - $ref: "#/components/parameters/caller"
        - $ref: "#/components/parameters/brief"
        - {name: after, in: query, description: "Start after this sequence number, such as a page's `head`.", schema: {type: string}}
        - $ref: "#/components/parameters/fleet"
        - {name: last, in: query, description: "With `fleet`: begin with the last so many rows.", schema: {type: integer, minimum: 0, maximum: 10000}}
        - {name: limit, in: query, description: "With `fleet`: end after so many rows.", schema: {type: integer, minimum: 0}}
        - {name: once, in: query, description: "With `fleet`: end at the present.", schema: {type: boolean}}
      responses:
        "200": {description: The stream., content: {text/event-stream: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/state:
    get:
      operationId: state
      summary: The tables at a position, with one page of topics.
      parameters:
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The tables., content: {application/json: {schema: {$ref: "#/components/schemas/State"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/topics:
    get:
      operationId: topics
      summary: One page of a topic search. An exact match comes first.
      parameters:
        - $ref: "#/components/parameters/at"
        - {name: search, in: query, description: "Part of the name, in any case.", schema: {type: string}}
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The topics., content: {application/json: {schema: {$ref: "#/components/schemas/Topics"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/route:
    get:
      operationId: route
      summary: What a client was told. A topic without a route is 200 with `found` false.
      parameters:
        - $ref: "#/components/parameters/topic"
        - $ref: "#/components/parameters/at"
      responses:
        "200": {description: The route., content: {application/json: {schema: {$ref: "#/components/schemas/Route"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/explain:
    get:
      operationId: explain
      summary: Why a topic had its route, or none.
      parameters:
        - $ref: "#/components/parameters/topic"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/fleet"
      responses:
        "200": {description: The explanation., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Explanation"}, {$ref: "#/components/schemas/FleetExplanation"}]}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/diff:
    get:
      operationId: diff
      summary: What differs between two positions. Every page has every change; paging is of each change's topics.
      parameters:
        - {name: from, in: query, required: true, schema: {$ref: "#/components/schemas/Position"}}
        - {name: to, in: query, schema: {$ref: "#/components/schemas/Position"}}
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The differences., content: {application/json: {schema: {$ref: "#/components/schemas/Diff"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/timeline:
    get:
      operationId: timeline
      summary: Each broker's roles, and the node's own outages.
      parameters:
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
      responses:
        "200": {description: The timeline., content: {application/json: {schema: {$ref: "#/components/schemas/Timeline"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/clients:
    get:
      operationId: clients
      summary: The callers that had looked up a route on this node in the three minutes before a position.
      parameters:
        - $ref: "#/components/parameters/at"
        - {name: topic, in: query, description: "Only this topic.", schema: {type: string}}
        - {name: broker, in: query, description: "Only the topics of this broker group.", schema: {type: string}}
        - {name: stale, in: query, description: "Only the topics of which a client holds a route that has since changed.", schema: {type: boolean}}
        - {name: withoutAgent, in: query, description: "Only the Java clients with an open connection that lacks the agent.", schema: {type: boolean}}
        - {name: search, in: query, description: "Only the clients whose description holds this text.", schema: {type: string}}
        - {name: limit, in: query, description: "The most clients to list. By default, all.", schema: {type: integer}}
        - {name: application, in: query, description: "Only the application of exactly this name. `-` means the unnamed clients.", schema: {type: string}}
        - {name: after, in: query, description: "The `next` of the page before. It counts clients, so pin `at` to a time to miss none.", schema: {type: string}}
        - $ref: "#/components/parameters/fleet"
      responses:
        "200": {description: The clients., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Clients"}, {$ref: "#/components/schemas/FleetClients"}]}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/misses:
    get:
      operationId: misses
      summary: The topics that were asked for on this node, and had no route.
      parameters:
        - $ref: "#/components/parameters/since"
        - {name: topic, in: query, description: "Only this topic, routine or not.", schema: {type: string}}
        - {name: routine, in: query, description: "Also the topics that healthy clients miss.", schema: {type: boolean}}
        - {name: limit, in: query, description: "The most topics to list. By default, 50.", schema: {type: integer}}
        - $ref: "#/components/parameters/fleet"
      responses:
        "200": {description: The misses., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Misses"}, {$ref: "#/components/schemas/FleetMisses"}]}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/usage:
    get:
      operationId: usage
      summary: The applications' topics and consumer groups, with their last use in a period that ends with `at`.
      parameters:
        - $ref: "#/components/parameters/at"
        - {name: unused, in: query, description: "The period, as an age or a time. List only what was not used in it. Without it, the period is 7d.", schema: {type: string}}
        - {name: all, in: query, description: "With unused, list the others too.", schema: {type: boolean}}
        - {name: broker, in: query, description: "Only the topics of this group.", schema: {type: string}}
        - {name: brief, in: query, description: "Name only the first three groups of each topic.", schema: {type: boolean}}
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/fleet"
      responses:
        "200": {description: One page., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Usage"}, {$ref: "#/components/schemas/FleetUsage"}]}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/recreate:
    get:
      operationId: recreate
      summary: The topics that groups had at a position, and lack now. It creates nothing.
      parameters:
        - {name: from, in: query, description: "The position. With onto, it is now by default.", schema: {type: string}}
        - {name: topic, in: query, description: "Only this topic.", schema: {type: string}}
        - {name: broker, in: query, description: "Only the topics that this group had.", schema: {type: string}}
        - {name: onto, in: query, description: "Look for them on this group instead. It needs topic or broker.", schema: {type: string}}
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/Missing"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/drain:
    get:
      operationId: drain
      summary: What a drain would do, as this node sees it. It drains nothing.
      parameters:
        - {name: broker, in: query, required: true, description: "Up to 100 groups, with commas between them.", schema: {type: string}}
      responses:
        "200": {description: The effects., content: {application/json: {schema: {$ref: "#/components/schemas/DrainPreview"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/incidents:
    get:
      operationId: incidents
      summary: The incidents that overlap a period.
      parameters:
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - {name: limit, in: query, description: "The most incidents to list. By default, 1,000.", schema: {type: integer}}
        - $ref: "#/components/parameters/fleet"
      responses:
        "200": {description: The incidents., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Incidents"}, {$ref: "#/components/schemas/FleetIncidents"}]}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/incident:
    get:
      operationId: incident
      summary: All that this node knows of one incident. An id that it does not have is 422.
      parameters:
        - {name: id, in: query, required: true, description: "The incident's id.", schema: {type: string}}
        - {name: limit, in: query, description: "The most items in each list. By default, all.", schema: {type: integer}}
        - {name: markdown, in: query, description: "Add the post-mortem.", schema: {type: boolean}}
        - $ref: "#/components/parameters/fleet"
      responses:
        "200": {description: The report., content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/IncidentReport"}, {$ref: "#/components/schemas/FleetIncidentReport"}]}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tables:
    get:
      operationId: tables
      summary: The whole image at a position, in the encoding that event.DecodeTables reads.
      parameters:
        - $ref: "#/components/parameters/at"
      responses:
        "200":
          description: The image.
          headers:
            Routelog-Moment: {description: A Moment as JSON., required: true, schema: {type: string}}
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/verify:
    get:
      operationId: verify
      summary: Check every record, the hash chain and the snapshots. Damage is 200 with `ok` false.
      description: |
        With `Accept: text/event-stream`, messages of type `progress` (`done`, `total`) come first, and
        the Verdict comes in one of type `end`.
      parameters:
        - {name: hash, in: query, description: An event's hash noted earlier., schema: {$ref: "#/components/schemas/Hash"}}
        - $ref: "#/components/parameters/fleet"
      responses:
        "200":
          description: The verdict.
          content:
            application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Verdict"}, {$ref: "#/components/schemas/FleetVerdict"}]}}
            text/event-stream: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/backup:
    get:
      operationId: backup
      summary: A backup for `routelog restore`. A failure part way breaks the connection.
      responses:
        "200": {description: The backup., content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/openapi.yaml:
    get:
      operationId: openapi
      summary: This file.
      responses:
        "200": {description: This file., content: {application/yaml: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "Needed when the server has a token, which it must have beyond loopback."}
  parameters:
    at: {name: at, in: query, schema: {$ref: "#/components/schemas/Position"}}
    fleet: {name: fleet, in: query, description: "Also ask this node's peers, and give the merged answer, whose schema begins with Fleet. A position must be a time or an age.", schema: {type: boolean}}
    since: {name: since, in: query, description: Inclusive. By default the oldest event kept., schema: {$ref: "#/components/schemas/Position"}}
    until: {name: until, in: query, description: Inclusive., schema: {$ref: "#/components/schemas/Position"}}
    topic: {name: topic, in: query, required: true, schema: {type: string}}
    topicFilter: {name: topic, in: query, description: "Events that name the topic, and the joins, removals, wipes, drains and suspicions of groups that held it. Their lists of topics are cut down to this one.", schema: {type: string}}
    broker: {name: broker, in: query, description: "A broker's name, its name and id as in `broker-b/0`, or its address.", schema: {type: string}}
    kind: {name: kind, in: query, description: "A kind, or what comes before its dot. May be repeated.", schema: {type: array, items: {type: string}}}
    all: {name: all, in: query, description: Include heartbeats and registrations that changed nothing., schema: {type: boolean}}
    admin: {name: admin, in: query, description: "Only what people did, refused attempts included.", schema: {type: boolean}}
    caller: {name: caller, in: query, description: "An IP address, with or without a port, or an identity.", schema: {type: string}}
    brief: {name: brief, in: query, description: "Leave `topics` empty in each of an event's `writes`. Its `summary` stays the same.", schema: {type: boolean}}
    after: {name: after, in: query, description: The `next` of the page before., schema: {type: string}}
    limit: {name: limit, in: query, description: "1,000 by default, and at most 10,000.", schema: {type: integer, minimum: 0}}
  responses:
    Error:
      description: |
        400 `invalid`, 401 `unauthorized`, 403 `forbidden` (a foreign Host), 404 `not_found` (no such
        path), 405 `method_not_allowed`, 422 `out_of_range` (a position in the future or no longer kept),
        500 `failed`, 503 `busy` (try again).
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Error:
      type: object
      required: [code, error]
      properties:
        code: {type: string, enum: [invalid, unauthorized, forbidden, not_found, method_not_allowed, out_of_range, failed, busy]}
        error: {type: string, description: One sentence for a person.}
    Position:
      type: string
      description: "`now` (the default), a sequence number, a ULID, a time (in the server's zone unless it has an offset, or ends in a zone such as `[Asia/Shanghai]`), milliseconds since 1970, or an age such as `15m`."
    Hash: {type: string, pattern: "^[0-9a-f]{64}$"}
    Time: {type: string, format: date-time}
    Strings: {type: array, items: {type: string}}
    Moment:
      type: object
      description: The last event at or before a position.
      required: [seq, id, hash]
      properties:
        seq: {type: integer, description: 0 is before the first event.}
        id: {type: string}
        hash: {$ref: "#/components/schemas/Hash"}
        time: {$ref: "#/components/schemas/Time"}
        asOf: {type: string, format: date-time, description: The time asked about; silence is measured up to it.}
        unrecorded: {type: boolean, description: "The server is not recording, so its routes may have changed since."}
        timeUnsure: {type: boolean, description: "The node's clock was set back, and showed this time more than once or not at all. `seq` may be the wrong event."}
        within:
          type: object
          description: A time such as `03:12` means the start of that minute. These are the changes in the rest of it, if there are any.
          required: [unit, count, first, last]
          properties:
            unit: {type: string, enum: [second, minute, hour, day]}
            count: {type: integer, description: At most 100.}
            more: {type: boolean, description: Others follow `last`.}
            first: {$ref: "#/components/schemas/Time"}
            last: {$ref: "#/components/schemas/Time"}
    Uncovered:
      type: array
      description: The parts of a period about which the answer can say nothing, oldest first. In a paged answer, each is on one page.
      items:
        type: object
        required: [kind, reason]
        properties:
          kind: {type: string, description: Stable. docs/history.md lists the kinds.}
          from: {type: string, format: date-time, description: Left out for the start of the period.}
          to: {type: string, format: date-time, description: Left out for the end of the period.}
          reason: {type: string, description: "A clause, such as `this node was stopped`."}
    Conclusion:
      type: object
      required: [headline]
      properties:
        headline: {type: string, description: "One line for a person. It is `All is well.` only if there is no problem, and nothing is unchecked."}
        unchecked:
          type: array
          description: Why some rules could not be applied. Stable; docs/troubleshooting.md lists the reasons.
          items: {type: string}
    Status:
      allOf:
        - $ref: "#/components/schemas/Moment"
        - $ref: "#/components/schemas/Conclusion"
        - type: object
          required: [node, log, first, bytes, brokers, groups, topics, wiped, silent, recovered, damaged, problems, findings, omitted]
          properties:
            node: {type: string}
            log: {type: string, description: The log's identity.}
            first: {$ref: "#/components/schemas/Moment"}
            bytes: {type: integer}
            brokers: {type: integer}
            groups: {type: integer}
            topics: {type: integer}
            wiped: {type: array, items: {$ref: "#/components/schemas/Broker"}}
            silent: {type: array, items: {$ref: "#/components/schemas/Broker"}}
            recovered: {type: array, items: {$ref: "#/components/schemas/Broker"}}
            damaged: {$ref: "#/components/schemas/Strings"}
            live: {$ref: "#/components/schemas/Live"}
            problems: {type: array, items: {type: string}, description: The warnings and worse. Empty if the node is well.}
            findings: {type: array, items: {$ref: "#/components/schemas/HealthFinding"}}
            omitted: {type: array, items: {$ref: "#/components/schemas/Omission"}}
    Diagnosis:
      allOf:
        - $ref: "#/components/schemas/Moment"
        - $ref: "#/components/schemas/Conclusion"
        - type: object
          required: [well, findings, omitted]
          properties:
            well: {type: boolean, description: No finding is a warning or worse.}
            findings: {type: array, items: {$ref: "#/components/schemas/HealthFinding"}, description: "Gravest first, and at most 50 of one code and severity."}
            omitted: {type: array, items: {$ref: "#/components/schemas/Omission"}}
    Severity: {type: string, enum: [info, warning, critical]}
    HealthFinding:
      type: object
      required: [code, severity, subject, text, cost, remedy, since]
      properties:
        code: {type: string, description: Stable. docs/findings.md lists the codes.}
        severity: {$ref: "#/components/schemas/Severity"}
        subject: {type: string, description: "A broker as NAME/ID, a group, a topic, an address, a file, or `node`."}
        text: {type: string, description: What is wrong.}
        cost: {type: string, description: "What that does to producers, consumers or history."}
        remedy: {type: string, description: The first line holds sentences. Each further line is a shell command.}
        since: {type: string, format: date-time, description: The earliest time at which it is known to have held.}
        topics: {type: array, items: {type: string}, description: "The first 50 topics of a finding about topics' queues."}
        topicCount: {type: integer, description: How many such topics it is about.}
    Omission:
      type: object
      description: Counts the findings of one code and severity that were too many to list.
      required: [code, severity, count]
      properties:
        code: {type: string}
        severity: {$ref: "#/components/schemas/Severity"}
        count: {type: integer}
    Live:
      type: object
      required: [recording]
      properties:
        recording: {type: boolean}
        reason: {type: string}
        since: {$ref: "#/components/schemas/Time"}
        version: {type: string, description: Of the running server.}
        noClients: {type: boolean, description: It keeps no record of clients.}
        failover: {type: string, enum: [observe, "on"], description: Left out when it is off.}
        feed:
          type: object
          required: [url, connected, lag]
          properties:
            url: {type: string}
            connected: {type: boolean}
            lag: {type: integer, description: Events not yet published.}
            error: {type: string}
        peers:
          type: array
          items:
            type: object
            required: [addr]
            properties:
              addr: {type: string}
              checked: {$ref: "#/components/schemas/Time"}
              checking: {type: boolean, description: "It was not compared yet, or a difference has yet to last a period."}
              error: {type: string}
              noLoans: {type: string, description: "With `--peers-heal`, why it cannot lend."}
              http: {type: string, description: "The scheme and listen address of its HTTP API, as it last announced them."}
              borrowed: {type: array, items: {$ref: "#/components/schemas/BrokerIdentity"}, description: The brokers that it borrows.}
              lent: {type: array, items: {$ref: "#/components/schemas/BrokerIdentity"}, description: The brokers that this node borrows from it.}
              differences:
                type: array
                items:
                  type: object
                  required: [summary]
                  properties:
                    summary: {type: string}
                    kind: {type: string}
                    effect: {type: string}
                    harmless: {type: boolean, description: It costs producers and consumers nothing.}
                    repair: {type: string, description: The first line holds sentences. Each further line is a shell command.}
                    sides:
                      type: array
                      description: Only `routelog compare --json` gives sides, groups and topics. Here the summary names a few.
                      items:
                        type: object
                        properties:
                          nodes: {type: array, items: {type: string}}
                          value: {type: string}
                    groups: {type: array, items: {type: string}}
                    topics: {type: array, items: {type: string}}
    BrokerIdentity:
      type: object
      required: [cluster, name, id, addr]
      properties:
        cluster: {type: string}
        name: {type: string}
        id: {type: integer}
        addr: {type: string}
    Broker:
      allOf:
        - $ref: "#/components/schemas/BrokerIdentity"
        - type: object
          required: [role, topics, wipedTopics, lastSeen, silentMillis, wiped, masterless, silent, recovered]
          properties:
            role: {type: string, enum: [master, slave]}
            zone: {type: string}
            topics: {type: integer}
            wipedTopics: {type: integer}
            lastSeen: {$ref: "#/components/schemas/Time"}
            silentMillis: {type: integer}
            wiped: {type: boolean}
            masterless: {type: boolean}
            silent: {type: boolean, description: For longer than a healthy broker ever is.}
            recovered: {type: boolean, description: "From the log, and not heard from since."}
            suspicion: {$ref: "#/components/schemas/Suspicion"}
            withheldTopics: {type: integer, description: How many topics the suspicion has taken out of writes.}
            drain: {$ref: "#/components/schemas/Drain"}
            lender: {type: string, description: The peer that it is borrowed from.}
    Suspicion:
      type: object
      description: A master that has stopped answering probes.
      required: [broker, since, cause]
      properties:
        broker: {$ref: "#/components/schemas/BrokerIdentity"}
        since: {$ref: "#/components/schemas/Time"}
        cause: {type: string, description: What its probes met.}
        restraint: {type: string, enum: [observe, majority], description: Why it changes no route. Left out if it takes the master out of writes.}
        exempt: {type: array, items: {type: string}, description: Patterns of the topics that are left alone.}
        sendFault: {type: string, enum: [store, flush, slave], description: Why sends fail at a master that answers. Left out if it gives no answer.}
    Drain:
      type: object
      description: An operator's order to keep a group out of writes. It holds while the group is away.
      required: [group, since]
      properties:
        group: {type: string}
        since: {$ref: "#/components/schemas/Time"}
        by: {type: string, description: As the caller says.}
        reason: {type: string}
    Contest:
      type: object
      description: A broker that is kept out of the routes, because a running master has its name.
      required: [namesake, master, since]
      properties:
        namesake: {$ref: "#/components/schemas/BrokerIdentity"}
        from: {type: string, description: The host that the namesake registers from.}
        master: {$ref: "#/components/schemas/BrokerIdentity"}
        since: {$ref: "#/components/schemas/Time"}
        proven: {type: boolean, description: "Both have registered during the contest, so the place is kept while the master restarts."}
        masterFirstSeen: {$ref: "#/components/schemas/Time"}
    Brokers:
      allOf:
        - $ref: "#/components/schemas/Moment"
        - type: object
          required: [brokers, lost]
          properties:
            brokers: {type: array, items: {$ref: "#/components/schemas/Broker"}, description: Those in routes.}
            lost: {type: array, items: {$ref: "#/components/schemas/LostBroker"}}
            stopped: {type: array, items: {$ref: "#/components/schemas/StoppedBroker"}, description: At most 50.}
            moreStopped: {type: integer, description: How many `stopped` leaves out.}
            drains: {type: array, items: {$ref: "#/components/schemas/Drain"}, description: Also those of groups that are away.}
            contests: {type: array, items: {$ref: "#/components/schemas/Contest"}}
    StoppedBroker:
      allOf:
        - $ref: "#/components/schemas/BrokerIdentity"
        - type: object
          description: A broker that unregistered, and has not returned.
          required: [stoppedAt]
          properties:
            stoppedAt: {$ref: "#/components/schemas/Time"}
    LostBroker:
      allOf:
        - $ref: "#/components/schemas/BrokerIdentity"
        - type: object
          description: A broker that left without unregistering, and has not returned.
          required: [role, topics, lastSeen, silentMillis, lostAt, cause]
          properties:
            role: {type: string, enum: [master, slave]}
            topics: {type: integer, description: That its group had.}
            lastSeen: {$ref: "#/components/schemas/Time"}
            silentMillis: {type: integer}
            lostAt: {$ref: "#/components/schemas/Time"}
            cause: {type: string, description: "Completes `It ...`, as in `lost its connection`."}
    Event:
      type: object
      required: [seq, id, time, kind, prevHash, hash, data, summary]
      properties:
        seq: {type: integer}
        id: {type: string}
        time: {$ref: "#/components/schemas/Time"}
        kind:
          type: string
          enum: [broker.registered, broker.heartbeat, broker.unregistered, broker.expired, channel.closed, request.refused,
            topic.registered, topic.deleted, topics.retracted, perm.wiped, perm.added, kv.put, kv.deleted, config.updated,
            node.started, node.stopped, node.rebased, broker.suspected, broker.cleared, broker.drained, broker.undrained,
            broker.contested, node.paused, node.restored, node.imported, node.configured, node.found]
        caller:
          type: object
          properties:
            addr: {type: string}
            language: {type: string}
            version: {type: integer}
            identity: {type: string}
            verified: {type: boolean}
        prevHash: {$ref: "#/components/schemas/Hash"}
        hash: {$ref: "#/components/schemas/Hash"}
        data: {type: object, additionalProperties: true, description: Depends on the kind; package eventlog/event documents each.}
        summary: {type: string, description: One line for a person. Its wording may change.}
        unchanged: {type: boolean, description: "An operator's write that changed nothing."}
    Events:
      type: object
      required: [events, head]
      properties:
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        uncovered: {$ref: "#/components/schemas/Uncovered"}
        head: {type: integer, description: Where the range ended. Stream after it to miss nothing.}
        next: {type: string}
    State:
      allOf:
        - $ref: "#/components/schemas/Moment"
        - type: object
          required: [digest, topicQueueTable, brokerAddrTable, clusterAddrTable, brokerLiveTable, filterServerTable,
            topicQueueMappingInfoTable, kvConfigTable, switches]
          properties:
            digest: {$ref: "#/components/schemas/Hash"}
            topicQueueTable:
              type: object
              additionalProperties: {type: array, items: {$ref: "#/components/schemas/QueueData"}}
            brokerAddrTable:
              type: object
              additionalProperties: {$ref: "#/components/schemas/BrokerData"}
            clusterAddrTable: {type: object, additionalProperties: {$ref: "#/components/schemas/Strings"}}
            brokerLiveTable: {type: array, items: {$ref: "#/components/schemas/Lease"}}
            filterServerTable: {type: object, additionalProperties: {$ref: "#/components/schemas/Strings"}}
            topicQueueMappingInfoTable:
              type: object
              additionalProperties: {type: array, items: {type: object, additionalProperties: true}}
            kvConfigTable: {type: object, additionalProperties: {type: object, additionalProperties: {type: string}}}
            switches: {type: object, additionalProperties: true, description: Under Apache's names.}
            suspicions: {type: array, items: {$ref: "#/components/schemas/Suspicion"}}
            drains: {type: array, items: {$ref: "#/components/schemas/Drain"}}
            next: {type: string}
    QueueData:
      type: object
      required: [brokerName, readQueueNums, writeQueueNums, perm, topicSysFlag]
      properties:
        brokerName: {type: string}
        readQueueNums: {type: integer}
        writeQueueNums: {type: integer}
        perm: {type: integer, description: 4 is read and 2 is write.}
        topicSysFlag: {type: integer}
        wiped: {type: boolean, description: Never in a route.}
        unnamed: {type: boolean, description: The group's registrations have stopped naming the topic. Never in a route.}
        withheld: {type: boolean, description: Suspicion of the master took the write bit. Never in a route.}
        ordered: {type: boolean, description: "The broker reports the topic as ordered. It is never in a route."}
        orderUnknown: {type: boolean, description: "The broker registers in compressed form, which does not say whether the topic is ordered."}
        order: {type: boolean, description: The topic's order setting. Left out if it is not known. Never in a route.}
        attributes: {type: string, description: The topic's attributes as JSON. Left out if they are not known. Never in a route.}
    BrokerData:
      type: object
      required: [brokerName, cluster, brokerAddrs, enableActingMaster]
      properties:
        brokerName: {type: string}
        cluster: {type: string}
        brokerAddrs: {type: object, additionalProperties: {type: string}, description: By broker id; 0 is the master.}
        enableActingMaster: {type: boolean}
        zoneName: {type: string}
    Lease:
      allOf:
        - $ref: "#/components/schemas/BrokerIdentity"
        - type: object
          required: [dataVersion, lastSeen]
          properties:
            haServerAddr: {type: string}
            dataVersion:
              type: object
              properties: {counter: {type: integer}, stateVersion: {type: integer}, timestamp: {type: integer}}
            timeoutMillis: {type: integer}
            from: {type: string, description: The host that the registration came from.}
            firstSeen: {$ref: "#/components/schemas/Time"}
            lender: {type: string, description: The peer that the broker is borrowed from.}
            filterServers: {$ref: "#/components/schemas/Strings"}
            lastSeen: {$ref: "#/components/schemas/Time"}
            recovered: {type: boolean}
    Topics:
      allOf:
        - $ref: "#/components/schemas/Moment"
        - type: object
          required: [topics, total]
          properties:
            topics:
              type: array
              items:
                type: object
                required: [name, groups, readQueues, writeQueues]
                properties:
                  name: {type: string}
                  groups: {type: integer}
                  readQueues: {type: integer, description: That consumers can read.}
                  writeQueues: {type: integer, description: That producers can write.}
            total: {type: integer, description: Matches on all pages.}
            next: {type: string}
    Route:
      allOf:
        - $ref: "#/components/schemas/Moment"
        - type: object
          required: [topic, found]
          properties:
            topic: {type: string}
            found: {type: boolean}
            refusal: {type: string, description: "Why clients were told nothing, whatever the tables held."}
            notes: {type: object, additionalProperties: {type: string}, description: "By group, in words: that it is suspect, drained or borrowed."}
            route:
              type: object
              description: The body of the reply to request 105.
              required: [brokerDatas, queueDatas, filterServerTable]
              properties:
                brokerDatas: {type: array, items: {$ref: "#/components/schemas/BrokerData"}}
                queueDatas: {type: array, items: {$ref: "#/components/schemas/QueueData"}}
                filterServerTable: {type: object, additionalProperties: {$ref: "#/components/schemas/Strings"}}
                orderTopicConf: {type: string}
                topicQueueMappingByBroker: {type: object, additionalProperties: true}
    Explanation:
      allOf:
        - $ref: "#/components/schemas/Route"
        - type: object
          required: [summary, findings, events, near]
          properties:
            summary: {type: string}
            findings:
              type: array
              items:
                type: object
                required: [code, suspect, text]
                properties:
                  code: {type: string}
                  suspect: {type: boolean}
                  severity: {$ref: "#/components/schemas/Severity"}
                  remedy: {type: string, description: As in a HealthFinding. Only a warning or worse has one.}
                  text: {type: string}
                  event: {$ref: "#/components/schemas/Event"}
            events: {type: array, items: {$ref: "#/components/schemas/Event"}, description: "The latest that touched the topic, oldest first."}
            uncovered: {$ref: "#/components/schemas/Uncovered"}
            clients: {$ref: "#/components/schemas/Clients"}
            near: {type: array, items: {type: string}, description: "Similar names, for a topic never seen."}
    Diff:
      type: object
      required: [from, to, changes]
      properties:
        uncovered: {$ref: "#/components/schemas/Uncovered"}
        skipped: {type: integer, description: How many of each change's topics the earlier pages held.}
        from: {$ref: "#/components/schemas/Moment"}
        to: {$ref: "#/components/schemas/Moment"}
        changes:
          type: array
          items:
            type: object
            required: [table, action, subject]
            properties:
              table: {type: string, description: As State names it.}
              action: {type: string, enum: [added, removed, changed]}
              subject: {type: string, description: "A broker, a group, a key, or `routes` for topics that gained or lost theirs."}
              before: {type: string}
              after: {type: string}
              count: {type: integer, description: "Of topics, on all pages."}
              topics: {$ref: "#/components/schemas/Strings"}
        next: {type: string}
    Timeline:
      type: object
      required: [from, to, lanes, outages]
      description: It covers `from.asOf` to `to.asOf`.
      properties:
        from: {$ref: "#/components/schemas/Moment"}
        to: {$ref: "#/components/schemas/Moment"}
        truncated: {type: boolean, description: "Too much happened: `from` is later than was asked."}
        silencesFrom: {type: string, format: date-time, description: "Set if there were too many heartbeats to read. Before it, the lanes have only the silences that ended in an expiry."}
        uncovered: {$ref: "#/components/schemas/Uncovered"}
        lanes:
          type: array
          items:
            type: object
            required: [cluster, name, addr, spans]
            properties:
              cluster: {type: string}
              name: {type: string}
              addr: {type: string}
              silences:
                type: array
                description: Stretches in which the routed broker went unheard for longer than a healthy broker does. They lie over the spans.
                items:
                  type: object
                  required: [from, to, began]
                  properties:
                    from: {$ref: "#/components/schemas/Time"}
                    to: {$ref: "#/components/schemas/Time"}
                    began: {type: string, format: date-time, description: "The broker's last sign of life, which may be before `from`."}
              spans:
                type: array
                description: Without a break from the broker's first appearance to the end.
                items:
                  type: object
                  required: [role, from, to, seq, began]
                  properties:
                    role: {type: string, enum: [master, slave, wiped, gone]}
                    from: {$ref: "#/components/schemas/Time"}
                    to: {$ref: "#/components/schemas/Time"}
                    seq: {type: integer, description: The event that began the role.}
                    cause: {type: string}
                    suspect: {type: boolean, description: It is a master that has stopped answering probes.}
                    restraint: {type: string, enum: [observe, majority], description: Why that suspicion changes no route.}
                    drained: {type: boolean, description: It is the master of a drained group.}
                    drain: {$ref: "#/components/schemas/Drain"}
                    was: {type: string, enum: [master, slave, wiped], description: The role that a broker which is gone had.}
                    lender: {type: string, description: The peer that it is borrowed from.}
                    began: {$ref: "#/components/schemas/Time", description: "Before `from`, if the role began before the timeline."}
                    orEarlier: {type: boolean, description: "The beginning is too far back to read. The role was already held at `began`."}
        outages:
          type: array
          items:
            type: object
            required: [kind, from, to, seq, began]
            properties:
              kind: {type: string, enum: [stopped, crashed, paused, gap, restored]}
              from: {$ref: "#/components/schemas/Time"}
              to: {$ref: "#/components/schemas/Time"}
              seq: {type: integer}
              began: {$ref: "#/components/schemas/Time", description: "Before `from`, if the outage began before the timeline."}
    Verdict:
      type: object
      required: [ok, events, snapshots, last]
      properties:
        ok: {type: boolean}
        events: {type: integer}
        snapshots: {type: integer}
        last: {$ref: "#/components/schemas/Moment"}
        hashSeq: {type: integer, description: The event that has the noted hash.}
        audit: {$ref: "#/components/schemas/Audit"}
        fault:
          type: object
          required: [reason]
          properties:
            seq: {type: integer}
            file: {type: string}
            reason: {type: string}
    Audit:
      type: object
      description: What a node knows beyond the soundness of its own files.
      properties:
        restores: {type: array, items: {$ref: "#/components/schemas/Restoration"}}
        marks: {type: array, items: {$ref: "#/components/schemas/PeerMark"}, description: "By address, and then oldest first."}
        marksError: {type: string, description: "Why the marks cannot be read."}
    Restoration:
      type: object
      description: One restore. Whatever the node had recorded after the backup is missing from the history.
      required: [backupSeq]
      properties:
        seq: {type: integer, description: "The event that records it. Left out until a server has started."}
        at: {$ref: "#/components/schemas/Time"}
        backupSeq: {type: integer, description: "The backup's last event."}
        backupTime: {$ref: "#/components/schemas/Time"}
    PeerMark:
      type: object
      description: An event of a peer's history, as that peer once reported it.
      required: [addr, node, log, run, seq, id, hash, time, seen]
      properties:
        addr: {type: string}
        node: {type: string}
        log: {type: string, description: "The identity of the peer's event log."}
        run: {type: integer, description: "Differs after each start of the peer."}
        seq: {type: integer}
        id: {type: string}
        hash: {$ref: "#/components/schemas/Hash"}
        time: {$ref: "#/components/schemas/Time"}
        seen: {type: string, format: date-time, description: "When the peer reported it."}
    Caller:
      type: object
      description: What lookups say about their sender. Its text is the sender's own choice.
      required: [host, language, version]
      properties:
        application: {type: string, description: "From `--client-names`."}
        host: {type: string}
        language: {type: string}
        version: {type: string, description: "Such as 5.5.0. The Go client always says 4.5.2."}
        identity: {type: string, description: "`cert:NAME` or `key:ACCESSKEY`. A key may be only claimed."}
        zone: {type: string}
        namespace: {type: string}
    LeftOut:
      type: object
      description: Counts a host's lookups that a limit kept out of the record.
      required: [host, lookups]
      properties:
        application: {type: string}
        host: {type: string, description: "Empty for the hosts beyond the limit on hosts."}
        lookups: {type: integer}
    ClientListing:
      type: object
      required: [applications, omitted]
      properties:
        omitted: {type: integer, description: "Clients after this page."}
        next: {type: string}
        applications:
          type: array
          description: The applications of all pages, in the order of the clients.
          items:
            type: object
            required: [clients, connections, agent]
            properties:
              name: {type: string, description: Left out for the unnamed clients.}
              clients: {type: integer}
              connections: {type: integer}
              agent: {type: object, properties: {javaConnections: {type: integer}, agents: {type: integer}}}
              staleSince: {type: string, format: date-time, description: "The earliest of its clients. Only with `stale`."}
    Clients:
      allOf:
        - $ref: "#/components/schemas/Moment"
        - $ref: "#/components/schemas/ClientListing"
        - type: object
          required: [node, partial, clients, tools, leftOut]
          properties:
            node: {type: string}
            partial: {type: string, description: "Why other nodes may know other clients."}
            clients: {type: array, items: {$ref: "#/components/schemas/Client"}, description: "By application, and then by host."}
            tools: {type: array, items: {$ref: "#/components/schemas/Caller"}, description: "The callers that list every topic, brokers and peers."}
            leftOut: {type: array, items: {$ref: "#/components/schemas/LeftOut"}}
            uncovered: {$ref: "#/components/schemas/Uncovered"}
    Client:
      allOf:
        - $ref: "#/components/schemas/Caller"
        - type: object
          required: [connections, agents, consumerGroups, topics, topicCount, firstPoll]
          properties:
            connections: {type: integer, description: "About one for each process. 0 if it has hung up."}
            agents: {type: integer, description: "How many of those connections have the agent. Only a Java client can."}
            consumerGroups: {$ref: "#/components/schemas/Strings"}
            topics: {type: array, items: {type: string}, description: "The first 20 by name."}
            topicCount: {type: integer}
            firstPoll: {type: string, format: date-time, description: "Since when it has polled without a break."}
            lastPoll: {type: string, format: date-time, description: "Left out for a past moment after which the client went on polling."}
            staleSince: {type: string, format: date-time, description: "When a route that it holds changed. Only with `stale`."}
    Misses:
      allOf:
        - $ref: "#/components/schemas/Moment"
        - type: object
          required: [node, partial, topics, omitted, routine, leftOut]
          properties:
            node: {type: string}
            partial: {type: string}
            topics: {type: array, items: {$ref: "#/components/schemas/MissedTopic"}, description: "The most missed first."}
            omitted: {type: integer, description: "Topics over the limit."}
            routine: {type: integer, description: "Topics that are not listed because healthy clients miss them."}
            leftOut: {type: array, items: {$ref: "#/components/schemas/LeftOut"}}
            uncovered: {$ref: "#/components/schemas/Uncovered"}
    Usage:
      type: object
      required: [from, to, known, topics, leftOut]
      properties:
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        known: {type: number, description: "The share of the period for which there is a record of clients, from 0 to 1."}
        partial: {type: string}
        topics:
          type: array
          items:
            type: object
            required: [topic, groups, groupCount, readQueues, writeQueues]
            properties:
              topic: {type: string}
              consumerGroup: {type: string, description: "For a retry topic, the group that it stands for."}
              groups: {$ref: "#/components/schemas/Strings"}
              groupCount: {type: integer}
              readQueues: {type: integer}
              writeQueues: {type: integer}
              lastUse: {type: string, format: date-time, description: "Left out if no use is known in the period."}
              new: {type: boolean, description: "It had no route when the period began."}
        leftOut: {type: array, items: {$ref: "#/components/schemas/LeftOut"}}
        uncovered: {$ref: "#/components/schemas/Uncovered"}
        next: {type: string}
    Missing:
      type: object
      required: [from, to, topics]
      properties:
        from: {$ref: "#/components/schemas/Moment"}
        to: {$ref: "#/components/schemas/Moment"}
        topics:
          type: array
          items:
            type: object
            required: [topic, broker, readQueueNums, writeQueueNums, perm, topicSysFlag, order]
            properties:
              topic: {type: string}
              broker: {type: string}
              master: {type: string, description: "The address of the group's master now."}
              readQueueNums: {type: integer}
              writeQueueNums: {type: integer}
              perm: {type: integer}
              topicSysFlag: {type: integer}
              order: {type: boolean}
              attributes: {type: object, additionalProperties: {type: string}}
              keysMove: {type: boolean, description: "It may be ordered, and is served without this group."}
              problem: {type: string, description: "Why it cannot be created there."}
        changed: {type: array, items: {type: string}, description: "Topics that a group still has, with other settings."}
        next: {type: string}
    DrainPreview:
      type: object
      required: [refusals]
      properties:
        refusals: {type: array, items: {type: string}, description: "Empty if this node would take the drain."}
        unwritable: {type: array, items: {type: string}, description: "Topics that would take no writes."}
        keysMove: {type: array, items: {type: string}, description: "Topics that may be ordered, and whose keys would move."}
        fixed: {type: array, items: {type: string}, description: "Topics whose producers may ignore the drain."}
        moreTopics: {type: boolean, description: "A list was cut at 10,000."}
        unwritableUsers: {$ref: "#/components/schemas/Strings"}
        keysMoveUsers: {$ref: "#/components/schemas/Strings"}
        fixedUsers: {$ref: "#/components/schemas/Strings"}
        moreUsers: {type: boolean, description: "Other applications may use those topics too, as when the node has peers."}
    MissedTopic:
      type: object
      description: A run of misses that reaches into the period counts whole.
      required: [topic, cause, detail, routed, count, first, last, callers, callerCount]
      properties:
        topic: {type: string}
        cause: {type: string, description: "One of typo, namespace, proxy, deleted, unnamed, lost_broker, never_created, created_later, routine and unknown."}
        detail: {type: string}
        near: {type: array, items: {type: string}, description: "The topics that were probably meant."}
        routed: {type: boolean, description: "It has a route now."}
        count: {type: integer}
        first: {$ref: "#/components/schemas/Time"}
        last: {$ref: "#/components/schemas/Time"}
        callers: {type: array, items: {$ref: "#/components/schemas/Misser"}, description: "The 100 hosts with the most misses."}
        callerCount: {type: integer}
    Misser:
      allOf:
        - $ref: "#/components/schemas/Caller"
        - type: object
          required: [count, first, last]
          properties:
            count: {type: integer}
            first: {$ref: "#/components/schemas/Time"}
            last: {$ref: "#/components/schemas/Time"}
    Incidents:
      type: object
      required: [node, incidents, omitted]
      properties:
        node: {type: string}
        incidents: {type: array, items: {$ref: "#/components/schemas/Incident"}, description: "The newest first."}
        omitted: {type: integer, description: "Older incidents over the limit."}
        uncovered: {$ref: "#/components/schemas/Uncovered"}
    Incident:
      type: object
      description: A stretch of time in which a master was suspect or lost, or a topic took no writes.
      required: [id, start, cause, summary, groups, topics, topicCount]
      properties:
        id: {type: string, description: "The ULID of its first event, so it is also a position."}
        start: {$ref: "#/components/schemas/Time"}
        end: {type: string, format: date-time, description: "Left out while it goes on."}
        unmended: {type: boolean, description: "It had not ended after a day, and was no longer followed."}
        cause: {type: string, description: "One of hung, failing, lost, replaced, loan_ended, stopped, drained, masterless, read_only, missing, deleted, setup, namesake and node."}
        summary: {type: string}
        groups: {$ref: "#/components/schemas/Strings"}
        topics: {type: array, items: {type: string}, description: "The first 5 by name."}
        topicCount: {type: integer}
        impact: {$ref: "#/components/schemas/Impact"}
    Impact:
      type: object
      description: Who held a bad route. A list that had too many clients to read leaves it out.
      required: [clientCount, applicationCount, applications, agent]
      properties:
        clientCount: {type: integer}
        applicationCount: {type: integer}
        applications: {type: array, items: {$ref: "#/components/schemas/HitApplication"}, description: "The last to recover first."}
        agent: {$ref: "#/components/schemas/AgentEffect"}
        incomplete: {type: boolean, description: "The record of clients has gaps, so more may have been hit."}
    AgentEffect:
      type: object
      description: Which of the connections that were hit had the agent, and what it saved them.
      required: [javaConnections, agents, helped, estimatedSavedMs]
      properties:
        javaConnections: {type: integer}
        agents: {type: integer, description: "How many of those had the agent."}
        helped: {type: integer, description: "How many agents fetched a route that wrote to another broker, before the faulty one was back."}
        estimatedSavedMs: {type: integer, description: "The sum over those: how much longer each would have waited, on average, for a poll every 30 s."}
    Hit:
      type: object
      description: The time for which a bad route was held. It says nothing about sends.
      required: [from, held, outcome]
      properties:
        from: {$ref: "#/components/schemas/Time"}
        until: {type: string, format: date-time, description: "Left out if the outcome is holding."}
        held: {type: string, description: "One of hung, failing, lost, replaced, stopped, unwritable and no_route."}
        heldSince: {type: string, format: date-time, description: "When `held` began, if something else was wrong at first."}
        outcome: {type: string, description: "One of good_route, broker_back, left, unrouted and holding."}
    HitApplication:
      allOf:
        - $ref: "#/components/schemas/Hit"
        - type: object
          required: [name, clients, agent]
          properties:
            name: {type: string, description: "From `--client-names`, or else the host."}
            clients: {type: integer}
            agent: {$ref: "#/components/schemas/AgentEffect"}
    HitTopic:
      allOf:
        - $ref: "#/components/schemas/Hit"
        - type: object
          required: [topic]
          properties:
            topic: {type: string}
    HitClient:
      allOf:
        - $ref: "#/components/schemas/Caller"
        - $ref: "#/components/schemas/Hit"
        - type: object
          required: [topics, topicCount, agent]
          properties:
            agent: {$ref: "#/components/schemas/AgentEffect"}
            topics: {type: array, items: {type: string}, description: "The first 5 by name."}
            topicCount: {type: integer}
    IncidentStep:
      type: object
      required: [time, text]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        seq: {type: integer, description: "Left out if the step is no event."}
        text: {type: string}
    IncidentReport:
      allOf:
        - $ref: "#/components/schemas/Incident"
        - type: object
          required: [node, timeline, hitTopics, clients, notKnown, leftOut]
          properties:
            node: {type: string}
            timeline: {type: array, items: {$ref: "#/components/schemas/IncidentStep"}, description: "Oldest first."}
            hitTopics: {type: array, items: {$ref: "#/components/schemas/HitTopic"}}
            clients: {type: array, items: {$ref: "#/components/schemas/HitClient"}, description: "The last to recover first."}
            notKnown: {$ref: "#/components/schemas/Strings"}
            leftOut: {type: array, items: {$ref: "#/components/schemas/LeftOut"}}
            uncovered: {$ref: "#/components/schemas/Uncovered"}
            markdown: {type: string, description: "The post-mortem, in UTC. Only on request."}
    FleetNode:
      description: "A node of a merged answer. The first is the one that was asked."
      type: object
      required: [node, server]
      properties:
        node: {type: string}
        server: {type: string}
        error: {type: string, description: "Why it did not answer, and what would let it be asked."}
    FleetReach:
      description: "Which nodes an answer is from."
      type: object
      required: [headline, whole, nodes]
      properties:
        headline: {type: string, description: It names each node that did not answer.}
        whole: {type: boolean, description: "Every node answered, and none has a peer that was left out."}
        nodes: {type: array, items: {$ref: "#/components/schemas/FleetNode"}}
    FleetMoments: {type: array, items: {allOf: [{$ref: "#/components/schemas/Moment"}, {type: object, properties: {node: {type: string}}}]}}
    FleetUncovered:
      type: array
      description: As Uncovered, for each node.
      items:
        type: object
        required: [node, kind, reason]
        properties: {node: {type: string}, kind: {type: string}, from: {$ref: "#/components/schemas/Time"}, to: {$ref: "#/components/schemas/Time"}, reason: {type: string}}
    FleetStatus:
      description: "`headline`, `unchecked`, `problems`, `findings` and `omitted` are those of all nodes. The other fields are those of the first."
      allOf:
        - $ref: "#/components/schemas/Status"
        - type: object
          required: [nodes]
          properties:
            nodes: {type: array, items: {allOf: [{$ref: "#/components/schemas/FleetNode"}, {type: object, properties: {status: {$ref: "#/components/schemas/Status"}}}]}}
    FleetFinding:
      allOf:
        - $ref: "#/components/schemas/HealthFinding"
        - type: object
          required: [nodes, labelled]
          properties:
            nodes: {$ref: "#/components/schemas/Strings"}
            labelled: {type: string, description: "The text, after the names of the nodes."}
    FleetDiagnosis:
      allOf:
        - $ref: "#/components/schemas/Conclusion"
        - type: object
          required: [well, findings, omitted, nodes, moments]
          properties:
            well: {type: boolean, description: "Every node answered, and is well."}
            findings: {type: array, items: {$ref: "#/components/schemas/FleetFinding"}}
            omitted: {type: array, items: {$ref: "#/components/schemas/Omission"}}
            nodes: {type: array, items: {$ref: "#/components/schemas/FleetNode"}}
            moments: {$ref: "#/components/schemas/FleetMoments"}
    FleetEvent:
      description: "One event, or one admin command as the first node to get it recorded it."
      allOf:
        - $ref: "#/components/schemas/Event"
        - type: object
          required: [node, nodes, labelled]
          properties:
            node: {type: string}
            labelled: {type: string, description: "The summary. If the nodes differ, it has that of each."}
            nodes: {type: array, items: {type: object, properties: {node: {type: string}, seq: {type: integer}, time: {$ref: "#/components/schemas/Time"}, hash: {$ref: "#/components/schemas/Hash"}, summary: {type: string}, unchanged: {type: boolean}}}}
    FleetEvents:
      allOf:
        - $ref: "#/components/schemas/FleetReach"
        - type: object
          required: [events]
          properties:
            events: {type: array, items: {$ref: "#/components/schemas/FleetEvent"}}
            uncovered: {$ref: "#/components/schemas/Uncovered"}
            next: {type: string}
    FleetRoute:
      description: "What the nodes that gave one route say about it."
      type: object
      required: [route, summaries]
      properties:
        route: {$ref: "#/components/schemas/Route"}
        summaries: {$ref: "#/components/schemas/Strings"}
        findings: {type: array, items: {type: object, additionalProperties: true}, description: As in an Explanation.}
    FleetExplanation:
      allOf:
        - $ref: "#/components/schemas/FleetReach"
        - type: object
          required: [topic, found, agree, events, moments, routes]
          properties:
            topic: {type: string}
            found: {type: boolean, description: On every node that answered.}
            agree: {type: boolean, description: "Those nodes gave one route, or all gave none."}
            events: {type: array, items: {$ref: "#/components/schemas/FleetEvent"}}
            nodes: {type: array, items: {allOf: [{$ref: "#/components/schemas/FleetNode"}, {type: object, properties: {explanation: {$ref: "#/components/schemas/Explanation"}}}]}}
            moments: {$ref: "#/components/schemas/FleetMoments"}
            routes: {type: array, items: {$ref: "#/components/schemas/FleetRoute"}}
            uncovered: {$ref: "#/components/schemas/Uncovered"}
            askersUnknown: {$ref: "#/components/schemas/Strings"}
    FleetClients:
      allOf:
        - $ref: "#/components/schemas/FleetReach"
        - $ref: "#/components/schemas/ClientListing"
        - type: object
          required: [clients, tools, leftOut, moments]
          properties:
            asOf: {$ref: "#/components/schemas/Time"}
            clients: {type: array, items: {allOf: [{$ref: "#/components/schemas/Client"}, {type: object, properties: {nodes: {$ref: "#/components/schemas/Strings"}}}]}}
            tools: {type: array, items: {$ref: "#/components/schemas/Caller"}}
            leftOut: {type: array, items: {$ref: "#/components/schemas/LeftOut"}}
            uncovered: {$ref: "#/components/schemas/FleetUncovered"}
            moments: {$ref: "#/components/schemas/FleetMoments"}
    FleetMissedTopic:
      allOf:
        - $ref: "#/components/schemas/MissedTopic"
        - type: object
          required: [nodes]
          properties:
            nodes: {$ref: "#/components/schemas/Strings"}
            callers: {type: array, items: {allOf: [{$ref: "#/components/schemas/Misser"}, {type: object, properties: {nodes: {$ref: "#/components/schemas/Strings"}}}]}}
    FleetMisses:
      allOf:
        - $ref: "#/components/schemas/FleetReach"
        - type: object
          required: [topics, omitted, routine, leftOut]
          properties:
            topics: {type: array, items: {$ref: "#/components/schemas/FleetMissedTopic"}}
            omitted: {type: integer, description: At least.}
            routine: {type: integer, description: At least.}
            leftOut: {type: array, items: {$ref: "#/components/schemas/LeftOut"}}
            uncovered: {$ref: "#/components/schemas/FleetUncovered"}
    FleetUsage:
      allOf:
        - $ref: "#/components/schemas/FleetReach"
        - $ref: "#/components/schemas/Usage"
    FleetIncidents:
      allOf:
        - $ref: "#/components/schemas/FleetReach"
        - type: object
          required: [incidents, omitted]
          properties:
            incidents: {type: array, items: {allOf: [{$ref: "#/components/schemas/Incident"}, {type: object, properties: {nodes: {$ref: "#/components/schemas/Strings"}}}]}}
            omitted: {type: integer, description: At least.}
            uncovered: {$ref: "#/components/schemas/FleetUncovered"}
    FleetIncidentReport:
      description: "A step's `seq` is that of the one node which its text names."
      allOf:
        - $ref: "#/components/schemas/FleetReach"
        - $ref: "#/components/schemas/IncidentReport"
    FleetMarkCheck:
      description: "What the hashes that another node kept say about a history."
      type: object
      required: [kind, text]
      properties:
        kind: {type: string}
        witness: {type: string}
        mark: {$ref: "#/components/schemas/PeerMark"}
        text: {type: string}
    FleetVerdict:
      allOf:
        - $ref: "#/components/schemas/FleetReach"
        - type: object
          required: [ok]
          properties:
            ok: {type: boolean, description: "Every node answered, and no history is damaged, edited or rolled back."}
            nodes: {type: array, items: {allOf: [{$ref: "#/components/schemas/FleetNode"}, {type: object, properties: {verdict: {$ref: "#/components/schemas/Verdict"}, findings: {type: array, items: {$ref: "#/components/schemas/FleetMarkCheck"}}}}]}}
            absent: {$ref: "#/components/schemas/Strings"}
