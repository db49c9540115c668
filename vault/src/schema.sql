CREATE TABLE vault_keys (
    id BIGINT PRIMARY KEY,
    wrapped BYTEA NOT NULL
);

CREATE TABLE secrets (
    holder TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    destination TEXT NOT NULL,
    key_id BIGINT NOT NULL REFERENCES vault_keys (id),
    sealed BYTEA NOT NULL,
    PRIMARY KEY (holder, name)
);
CREATE INDEX secrets_by_name ON secrets (name);
