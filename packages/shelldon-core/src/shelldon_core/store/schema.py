"""The schema, as the steps that build it. A released step never changes: add one."""

MIGRATIONS: tuple[str, ...] = (
    """
    -- An id is a time in milliseconds, made unique, so history is in order with no index to write.
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY, scope TEXT NOT NULL, by_pet INTEGER NOT NULL, text TEXT NOT NULL,
        time REAL NOT NULL, speaker TEXT NOT NULL, channel TEXT NOT NULL, room TEXT NOT NULL
    );
    CREATE INDEX guest_messages ON messages (scope) WHERE scope != '';
    CREATE INDEX misplaced_messages ON messages (time) WHERE abs(id - time * 1000) > 60000;
    CREATE TABLE windows (scope TEXT PRIMARY KEY, first_id INTEGER NOT NULL) WITHOUT ROWID;

    -- A finished row keeps its place without its text for a while, so that a repeat is recognised.
    CREATE TABLE inbox (
        id INTEGER PRIMARY KEY, channel TEXT NOT NULL, room TEXT NOT NULL, scope TEXT NOT NULL,
        message_id TEXT NOT NULL, time REAL NOT NULL, speaker TEXT NOT NULL,
        strikes INTEGER NOT NULL DEFAULT 0, notice TEXT NOT NULL DEFAULT '', text TEXT
    );
    CREATE TABLE attachments (
        message INTEGER NOT NULL, name TEXT NOT NULL, mime TEXT NOT NULL, data BLOB NOT NULL
    );
    -- A row with no channel goes wherever the owner can be reached.
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY, channel TEXT NOT NULL, room TEXT NOT NULL, outcome TEXT NOT NULL,
        replies_to TEXT NOT NULL, due REAL, expires REAL, topic TEXT, manner BLOB, text TEXT NOT NULL
    );

    -- The row with no provider is the money set aside for calls in flight.
    CREATE TABLE spend (
        day TEXT NOT NULL, provider TEXT NOT NULL, calls INTEGER NOT NULL, input_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL, cost REAL NOT NULL, last_cost REAL NOT NULL,
        PRIMARY KEY (day, provider)
    ) WITHOUT ROWID;

    CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE reminders (
        id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL, due REAL NOT NULL, cron TEXT NOT NULL,
        every_seconds REAL NOT NULL, zone TEXT NOT NULL
    );

    CREATE VIRTUAL TABLE message_index USING fts5(
        terms, content = '', detail = none, columnsize = 0, tokenize = 'porter ascii'
    );
    CREATE TABLE indexed (up_to INTEGER NOT NULL, count INTEGER NOT NULL);
    INSERT INTO indexed VALUES (0, 0);

    -- The lines of the lists in memory/, and learnings, which have no file.
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT NOT NULL, section TEXT NOT NULL, line TEXT NOT NULL,
        text TEXT NOT NULL, date TEXT NOT NULL
    );
    CREATE INDEX notes_by_line ON notes (line);
    CREATE INDEX notes_by_file ON notes (file);
    CREATE VIRTUAL TABLE note_index USING fts5(
        terms, content = '', detail = none, columnsize = 0, tokenize = 'porter ascii'
    );
    CREATE TABLE note_files (name TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
    -- Edits that are committed and not yet in their file.
    CREATE TABLE journal (id INTEGER PRIMARY KEY, file TEXT NOT NULL, edit BLOB NOT NULL);
    -- The messages that a line came from. A digest draws on many, and goes when any of them does.
    CREATE TABLE origins (
        line TEXT NOT NULL, first_id INTEGER NOT NULL, last_id INTEGER NOT NULL, is_digest INTEGER NOT NULL,
        PRIMARY KEY (line, first_id, last_id)
    ) WITHOUT ROWID;
    CREATE TABLE changes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, author TEXT NOT NULL, summary TEXT NOT NULL,
        undone INTEGER NOT NULL, vault_mark TEXT NOT NULL, edits BLOB NOT NULL
    );

    CREATE TABLE approvals (
        id INTEGER PRIMARY KEY AUTOINCREMENT, expires REAL NOT NULL, approved INTEGER, body TEXT NOT NULL
    );
    -- Approved calls that have begun, until the inbox message that led to them is answered.
    CREATE TABLE call_journal (
        message INTEGER NOT NULL, key TEXT NOT NULL, result TEXT NOT NULL, is_error INTEGER NOT NULL
    );
    CREATE TABLE call_log (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, name TEXT NOT NULL, outcome TEXT NOT NULL,
        arguments TEXT NOT NULL
    );
    CREATE TABLE plugin_states (name TEXT PRIMARY KEY, state BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE own_tools (
        name TEXT PRIMARY KEY, code TEXT NOT NULL, test TEXT NOT NULL, strikes INTEGER NOT NULL
    );
    """,
)
