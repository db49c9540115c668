-- Each of the audit log's filters finds its rows without reading the rest.
DROP INDEX audit_filters;
CREATE INDEX audit_by_agent ON audit (agent, id);
CREATE INDEX audit_by_person ON audit (person, id);
CREATE INDEX audit_by_server ON audit (server, id);
CREATE INDEX audit_by_action ON audit (action, id);

-- Each health check asks whether anyone finds the server unreachable.
CREATE INDEX connections_by_state ON connections (server, state, holder);
CREATE INDEX people_by_role ON people (role, id);

-- What goes with a conversation.
CREATE INDEX asks_by_origin ON asks (origin) WHERE origin IS NOT NULL;
CREATE INDEX files_by_conversation ON files (conversation);
CREATE INDEX parked_by_conversation ON parked (conversation, person);

-- No secret is looked for by its name alone.
DROP INDEX secrets_by_name;
