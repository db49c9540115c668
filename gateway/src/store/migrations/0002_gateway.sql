-- Times are milliseconds since 1970. Ids are microseconds, so they sort by age.
-- Columns that hold a record or an enum hold its JSON.

CREATE TABLE nodes (
    id BIGINT PRIMARY KEY,
    seen_at BIGINT NOT NULL
);

CREATE TABLE leases (
    name TEXT PRIMARY KEY,
    node BIGINT NOT NULL REFERENCES nodes (id) ON DELETE CASCADE,
    fence BIGINT NOT NULL
);

CREATE TABLE buckets (
    name TEXT PRIMARY KEY,
    full_at BIGINT NOT NULL
);

-- Things that happen at most once: a platform's event, a write call.
CREATE TABLE claims (
    name TEXT PRIMARY KEY,
    at BIGINT NOT NULL
);

CREATE TABLE people (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    agents TEXT NOT NULL
);

CREATE TABLE identities (
    platform TEXT NOT NULL,
    account TEXT NOT NULL,
    person BIGINT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    seen_at BIGINT NOT NULL,
    last_message TEXT,
    PRIMARY KEY (platform, account)
);
CREATE INDEX identities_by_person ON identities (person);

CREATE TABLE agents (
    name TEXT PRIMARY KEY,
    profile TEXT NOT NULL
);

CREATE TABLE tokens (
    id BIGINT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    person BIGINT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    purpose TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX tokens_by_person ON tokens (person);

CREATE TABLE audit (
    id BIGINT PRIMARY KEY,
    at BIGINT NOT NULL,
    person BIGINT,
    agent TEXT,
    server TEXT,
    action TEXT NOT NULL,
    detail TEXT NOT NULL,
    outcome TEXT NOT NULL,
    millis BIGINT
);
CREATE INDEX audit_by_server ON audit (agent, server, id);

CREATE TABLE conversations (
    id BIGINT PRIMARY KEY,
    place TEXT NOT NULL,
    agent TEXT NOT NULL REFERENCES agents (name) ON DELETE CASCADE,
    -- The person of a private conversation.
    person BIGINT REFERENCES people (id) ON DELETE CASCADE,
    title TEXT NOT NULL,
    chosen_at BIGINT NOT NULL,
    reset_at BIGINT NOT NULL,
    memory TEXT NOT NULL,
    UNIQUE (place, agent)
);
CREATE INDEX conversations_by_person ON conversations (person);

CREATE TABLE history (
    conversation BIGINT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    position BIGINT NOT NULL,
    person BIGINT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    readers TEXT NOT NULL,
    message TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (conversation, position)
);

CREATE TABLE files (
    id BIGINT PRIMARY KEY,
    conversation BIGINT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    person BIGINT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    bytes BYTEA NOT NULL,
    at BIGINT NOT NULL
);

CREATE TABLE inbox (
    id BIGINT PRIMARY KEY,
    conversation BIGINT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    person BIGINT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    work TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    request TEXT
);
CREATE INDEX inbox_by_conversation ON inbox (conversation, id);

CREATE TABLE usage (
    day BIGINT NOT NULL,
    agent TEXT NOT NULL REFERENCES agents (name) ON DELETE CASCADE,
    model TEXT NOT NULL,
    input BIGINT NOT NULL,
    output BIGINT NOT NULL,
    cached BIGINT NOT NULL,
    PRIMARY KEY (day, agent, model)
);

CREATE TABLE asks (
    id BIGINT PRIMARY KEY,
    person BIGINT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    agent TEXT NOT NULL REFERENCES agents (name) ON DELETE CASCADE,
    server BIGINT,
    origin BIGINT REFERENCES conversations (id) ON DELETE SET NULL,
    -- Two open asks of one person never share a topic.
    topic TEXT NOT NULL,
    heading TEXT NOT NULL,
    subject TEXT NOT NULL,
    stage TEXT NOT NULL,
    problem TEXT,
    link_until BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    ended_at BIGINT
);
CREATE UNIQUE INDEX asks_open ON asks (person, topic) WHERE ended_at IS NULL;
CREATE INDEX asks_by_topic ON asks (person, topic);
CREATE INDEX asks_by_server ON asks (server);
CREATE INDEX asks_by_due ON asks (due_at);

CREATE TABLE parked (
    ask BIGINT NOT NULL REFERENCES asks (id) ON DELETE CASCADE,
    conversation BIGINT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    person BIGINT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    request TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (ask, conversation, person)
);

CREATE TABLE links (
    digest TEXT PRIMARY KEY,
    ask BIGINT NOT NULL REFERENCES asks (id) ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);
CREATE INDEX links_by_ask ON links (ask);

CREATE TABLE flows (
    id BIGINT PRIMARY KEY,
    ask BIGINT NOT NULL REFERENCES asks (id) ON DELETE CASCADE,
    state TEXT UNIQUE,
    expires_at BIGINT NOT NULL
);
CREATE INDEX flows_by_ask ON flows (ask);

-- What is to be sent, the cards that may need an edit, and the dashboard's threads.
CREATE TABLE posts (
    id BIGINT PRIMARY KEY,
    conversation BIGINT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    ask BIGINT REFERENCES asks (id) ON DELETE CASCADE,
    content TEXT NOT NULL,
    urgency TEXT NOT NULL,
    message TEXT,
    parts_sent BIGINT NOT NULL,
    -- Above zero while there is something to send. Each change to a card adds one.
    pending BIGINT NOT NULL,
    at BIGINT NOT NULL
);
CREATE INDEX posts_by_conversation ON posts (conversation, id);
CREATE INDEX posts_pending ON posts (conversation, id) WHERE pending > 0;
CREATE INDEX posts_by_ask ON posts (ask) WHERE ask IS NOT NULL;

CREATE TABLE servers (
    id BIGINT PRIMARY KEY,
    agent TEXT NOT NULL REFERENCES agents (name) ON DELETE CASCADE,
    name TEXT NOT NULL,
    source TEXT NOT NULL,
    spec TEXT NOT NULL,
    policy TEXT NOT NULL,
    learned TEXT NOT NULL,
    UNIQUE (agent, name)
);

CREATE TABLE connections (
    server BIGINT NOT NULL REFERENCES servers (id) ON DELETE CASCADE,
    -- A person's id, or 0 where the agent holds the credential.
    holder BIGINT NOT NULL,
    state TEXT NOT NULL,
    facts TEXT NOT NULL,
    tools TEXT NOT NULL,
    used_at BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    PRIMARY KEY (server, holder)
);
CREATE INDEX connections_by_holder ON connections (holder);
CREATE INDEX connections_by_due ON connections (due_at);

-- A person's standing answers: always allow this tool, always answer in this group.
CREATE TABLE consents (
    server BIGINT NOT NULL REFERENCES servers (id) ON DELETE CASCADE,
    person BIGINT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    consent TEXT NOT NULL,
    PRIMARY KEY (person, server, consent)
);

CREATE TABLE listed_issuers (
    issuer TEXT PRIMARY KEY
);
