"""The schema, as the steps that build it. A released step never changes: add one."""

MIGRATIONS: tuple[str, ...] = (
    """
    -- An id is a time in milliseconds, made unique, so history is in order with no index to write.
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY, scope TEXT NOT NULL, by_pet INTEGER NOT NULL, text TEXT NOT NULL,
        time REAL NOT NULL, speaker TEXT NOT NULL, channel TEXT NOT NULL, room TEXT NOT NULL
    );
    CREATE INDEX guest_messages ON messages (scope) WHERE scope != '';
    CREATE TABLE windows (scope TEXT PRIMARY KEY, first_id INTEGER NOT NULL) WITHOUT ROWID;

    -- A finished row keeps its place without its text for a while, so that a repeat is recognised.
    CREATE TABLE inbox (
        id INTEGER PRIMARY KEY, channel TEXT NOT NULL, room TEXT NOT NULL, scope TEXT NOT NULL,
        message_id TEXT NOT NULL, time REAL NOT NULL, speaker TEXT NOT NULL,
        strikes INTEGER NOT NULL DEFAULT 0, notice TEXT NOT NULL DEFAULT '', text TEXT
    );
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY, channel TEXT NOT NULL, room TEXT NOT NULL, outcome TEXT NOT NULL,
        replies_to TEXT NOT NULL, text TEXT NOT NULL
    );

    -- The row with no provider is the money set aside for calls in flight.
    CREATE TABLE spend (
        day TEXT NOT NULL, provider TEXT NOT NULL, calls INTEGER NOT NULL, input_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL, cost REAL NOT NULL, last_cost REAL NOT NULL,
        PRIMARY KEY (day, provider)
    ) WITHOUT ROWID;
    """,
)
