//! The tables, and the steps that bring an older database up to them.

use anyhow::ensure;
use rusqlite::{Connection, TransactionBehavior};

/// "fbde", which tells our files from other SQLite databases.
const APPLICATION: i32 = 0x6662_6465;

/// The schema version is the number of these that were applied. Only ever add to the end.
pub(super) const MIGRATIONS: &[&str] = &["
    CREATE TABLE nights (
        number    INTEGER PRIMARY KEY,
        time      TEXT NOT NULL,
        batch     TEXT NOT NULL,
        root      TEXT NOT NULL,   -- the manifest's folder
        out       TEXT,            -- the farm's folder, unless it is beside the database
        is_closed INTEGER NOT NULL DEFAULT 0
    ) STRICT;
    -- Nights share the report of a target that has not changed.
    CREATE TABLE reports (
        id           INTEGER PRIMARY KEY,
        digest       TEXT NOT NULL UNIQUE,
        has_problems INTEGER NOT NULL,
        json         TEXT NOT NULL
    ) STRICT;
    -- Enough of each report to compare nights without reading it.
    CREATE TABLE findings (
        report   INTEGER NOT NULL REFERENCES reports,
        id       TEXT NOT NULL,
        severity TEXT NOT NULL,
        PRIMARY KEY (report, id)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE targets (
        night     INTEGER NOT NULL REFERENCES nights ON DELETE CASCADE,
        position  INTEGER NOT NULL,
        name      TEXT NOT NULL,
        report    INTEGER REFERENCES reports,
        error     TEXT,
        is_reused INTEGER NOT NULL,
        PRIMARY KEY (night, position),
        UNIQUE (name, night),
        CHECK ((report IS NULL) <> (error IS NULL))
    ) STRICT, WITHOUT ROWID;
"];

/// Applies all that is missing, or nothing.
pub(super) fn migrate(connection: &mut Connection, migrations: &[&str]) -> anyhow::Result<()> {
    if version(connection, migrations.len())? == migrations.len() {
        return Ok(());
    }
    connection.pragma_update(None, "journal_mode", "wal")?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have got here first.
    for migration in &migrations[version(&transaction, migrations.len())?..] {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION)?;
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    Ok(transaction.commit()?)
}

fn version(connection: &Connection, newest: usize) -> anyhow::Result<usize> {
    let (application, version, is_empty): (i32, u32, bool) = connection.query_row(
        "SELECT application_id, user_version, NOT EXISTS (SELECT * FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    ensure!(
        application == APPLICATION || is_empty && version == 0,
        "it is the database of another program"
    );
    ensure!(
        version as usize <= newest,
        "it has version {version}, and this forebode reads up to {newest}"
    );
    Ok(version as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn migrations_keep_the_data_and_apply_whole_or_not_at_all() {
        let first = "CREATE TABLE t (a); INSERT INTO t VALUES (1)";
        let second = "ALTER TABLE t ADD b DEFAULT 2";
        let mut connection = Connection::open_in_memory().unwrap();
        migrate(&mut connection, &[first]).unwrap();
        migrate(&mut connection, &[first, second, "nonsense"]).unwrap_err();
        migrate(&mut connection, &[first, second]).unwrap();
        let sum = connection.query_row("SELECT sum(a + b) FROM t", [], |row| row.get(0));
        assert_eq!(sum, Ok(3));
        let refusal = migrate(&mut connection, &[first]).unwrap_err().to_string();
        assert!(refusal.contains("version 2"), "{refusal}");
    }
}
