//! The database of all nights.

mod known;
mod schema;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use forebode_evidence::Report;
use forebode_report::{Finding, Severity};
use rusqlite::{Connection, OptionalExtension, Row, Transaction, TransactionBehavior, params};
use rustix::fs::Access;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::folder::cannot;
pub(crate) use known::UNTESTED;

const PATIENCE: Duration = Duration::from_secs(600);
const MAX_COPIES: usize = 5;

pub(crate) struct History(
    Connection,
    /// Holds the database, if that is a copy.
    #[expect(dead_code, reason = "dropping it removes the copy")]
    Option<tempfile::TempDir>,
);

pub(crate) type ReportId = i64;

/// A target's result, on its way in.
pub(crate) struct Entry<'a> {
    pub name: &'a str,
    pub report: Result<Value, String>,
    pub is_reused: bool,
}

pub(crate) struct Night {
    pub number: i64,
    pub time: String,
    pub root: PathBuf,
    pub out: Option<PathBuf>,
    pub targets: Vec<TargetRow>,
}

pub(crate) struct TargetRow {
    pub name: String,
    pub report: Result<ReportId, String>,
    pub has_problems: bool,
    pub is_reused: bool,
}

impl History {
    pub fn create(path: &Path) -> anyhow::Result<History> {
        let open = || -> anyhow::Result<History> {
            // SQLite gives some relative names a meaning of their own.
            let mut connection = Connection::open(std::path::absolute(path)?)?;
            connection.busy_timeout(PATIENCE)?;
            connection.pragma_update(None, "foreign_keys", true)?;
            schema::migrate(&mut connection, schema::MIGRATIONS)?;
            Ok(History(connection, None))
        };
        // SQLite's errors repeat themselves in their causes.
        open().map_err(|error| anyhow::anyhow!("{}: {error}", cannot("open", path)))
    }

    pub fn open(path: &Path) -> anyhow::Result<History> {
        ensure!(
            path.exists(),
            "there is no database `{}`; `forebode farm run` makes one",
            path.display()
        );
        History::create(path)
    }

    /// For reading only. SQLite makes files beside a database even for that, and an older one has
    /// to be migrated, so one that we cannot write to is read from a copy.
    pub fn read(path: &Path) -> anyhow::Result<History> {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let is_locked = |own: &Path| rustix::fs::access(own, Access::WRITE_OK).is_err();
        if !real.exists() || !real.ancestors().take(2).any(is_locked) {
            return History::open(path);
        }
        let folder = tempfile::tempdir().with_context(|| cannot("copy", path))?;
        let copy = folder.path().join(real.file_name().unwrap_or_default());
        // Whoever can write to it may do so meanwhile, and then the two files would not match.
        let log_of = |own: &Path| {
            let mut name = own.as_os_str().to_owned();
            name.push("-wal");
            PathBuf::from(name)
        };
        let files = [(real.clone(), copy.clone()), (log_of(&real), log_of(&copy))];
        let stamps = || {
            files
                .each_ref()
                .map(|(own, _)| own.metadata().and_then(|it| Ok((it.len(), it.modified()?))).ok())
        };
        for _ in 0..MAX_COPIES {
            let before = stamps();
            let copied = files.iter().zip(before).try_for_each(|((from, to), stamp)| {
                let mut to = File::create(to)?;
                stamp.map_or(Ok(0), |_| std::io::copy(&mut File::open(from)?, &mut to)).map(drop)
            });
            if stamps() == before {
                copied.with_context(|| cannot("read", path))?;
                let History(connection, _) =
                    History::create(&copy).with_context(|| cannot("read", path))?;
                return Ok(History(connection, Some(folder)));
            }
        }
        anyhow::bail!("`{}` keeps changing while it is read; try again", path.display())
    }

    /// Takes the place of the last night, if that is of the same batch and was never closed.
    pub fn add_night<'a>(
        &mut self,
        batch: &str,
        root: &Path,
        out: Option<&Path>,
        entries: impl Iterator<Item = anyhow::Result<Entry<'a>>>,
    ) -> anyhow::Result<i64> {
        let database = Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)?;
        database.execute(
            "DELETE FROM nights WHERE batch = ? AND NOT is_closed AND number = (SELECT max(number) FROM nights)",
            [batch],
        )?;
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        database.execute(
            "INSERT INTO nights (time, batch, root, out) VALUES (?, ?, ?, ?)",
            params![time, batch, root.to_string_lossy(), out.map(Path::to_string_lossy)],
        )?;
        let night = database.last_insert_rowid();
        for (position, entry) in (0i64..).zip(entries) {
            let Entry { name, mut report, is_reused } = entry?;
            let add = |report: &mut Value| {
                self.note_untested(name, night - 1, report)?;
                add_report(&database, report)
            };
            let id = report.as_mut().ok().map(add).transpose();
            let id = id.with_context(|| format!("cannot store the report of `{name}`"))?;
            let mut insert =
                database.prepare_cached("INSERT INTO targets VALUES (?, ?, ?, ?, ?, ?)")?;
            insert.execute(params![night, position, name, id, report.err(), is_reused])?;
        }
        database.commit()?;
        Ok(night)
    }

    pub fn close_night(&self, night: i64) -> anyhow::Result<()> {
        self.0.execute("UPDATE nights SET is_closed = 1 WHERE number = ?", [night])?;
        Ok(())
    }

    /// The last night of this batch, and whether it is closed.
    pub fn night_of(&self, batch: &str) -> anyhow::Result<Option<(i64, bool)>> {
        let query = "SELECT number, is_closed FROM nights WHERE batch = ? ORDER BY number DESC";
        Ok(self.0.query_row(query, [batch], |row| row.try_into()).optional()?)
    }

    /// The last night that has at most this number.
    pub fn night_up_to(&self, number: i64) -> anyhow::Result<Option<Night>> {
        let query =
            "SELECT number, time, root, out FROM nights WHERE number <= ? ORDER BY number DESC";
        let found: Option<(i64, String, String, Option<String>)> =
            self.0.query_row(query, [number], |row| row.try_into()).optional()?;
        let Some((number, time, root, out)) = found else { return Ok(None) };
        let mut targets = self.0.prepare(
            "SELECT name, report, error, has_problems IS 1, is_reused
             FROM targets LEFT JOIN reports ON id = report WHERE night = ? ORDER BY position",
        )?;
        let target = |row: &Row| {
            let (name, report, error, has_problems, is_reused) = row.try_into()?;
            let report = Option::ok_or(report, Option::unwrap_or_default(error));
            Ok(TargetRow { name, report, has_problems, is_reused })
        };
        let targets = targets.query_map([number], target)?.collect::<Result<_, _>>()?;
        Ok(Some(Night { number, time, root: root.into(), out: out.map(Into::into), targets }))
    }

    /// The reports of a target up to a night, oldest first, from the last one without problems.
    fn reports_behind(&self, target: &str, night: i64) -> anyhow::Result<Vec<ReportId>> {
        let mut query = self.0.prepare_cached(
            "SELECT report, has_problems FROM targets JOIN reports ON id = report
             WHERE name = ? AND night <= ? ORDER BY night DESC",
        )?;
        let mut reports = Vec::new();
        for row in
            query.query_map(params![target, night], |row| <(ReportId, bool)>::try_from(row))?
        {
            let (report, has_problems) = row?;
            reports.push(report);
            if !has_problems {
                break;
            }
        }
        reports.dedup();
        reports.reverse();
        Ok(reports)
    }

    fn findings(&self, report: ReportId) -> anyhow::Result<Vec<(String, Severity)>> {
        let mut query =
            self.0.prepare_cached("SELECT id, severity FROM findings WHERE report = ?")?;
        let rows = query.query_map([report], |row| <(String, String)>::try_from(row))?;
        let finding = |row: rusqlite::Result<(String, String)>| {
            let (id, name) = row?;
            let severity = Severity::all().find(|severity| severity.name() == name);
            Ok((
                id,
                severity
                    .with_context(|| format!("the database has the unknown verdict `{name}`"))?,
            ))
        };
        rows.map(finding).collect()
    }

    /// One field of a report, which is much cheaper than the whole.
    pub fn field<T: DeserializeOwned>(
        &self,
        id: ReportId,
        name: &str,
    ) -> anyhow::Result<Option<T>> {
        let mut query = self.0.prepare_cached("SELECT json -> ? FROM reports WHERE id = ?")?;
        let json: Option<String> = query.query_row(params![name, id], |row| row.get(0))?;
        let field = json.map(|json| serde_json::from_str(&json)).transpose();
        field.context("a report in the database is damaged")
    }

    pub fn report(&self, id: ReportId) -> anyhow::Result<Value> {
        let mut query = self.0.prepare_cached("SELECT json FROM reports WHERE id = ?")?;
        let json: String = query.query_row([id], |row| row.get(0))?;
        serde_json::from_str(&json).context("a report in the database is damaged")
    }
}

fn add_report(database: &Connection, whole: &Value) -> anyhow::Result<ReportId> {
    let json = whole.to_string();
    let digest = crate::digest([&json]);
    let mut find = database.prepare_cached("SELECT id FROM reports WHERE digest = ?")?;
    if let Some(id) = find.query_row([&digest], |row| row.get(0)).optional()? {
        return Ok(id);
    }
    let report = Report::deserialize(whole)?;
    let mut insert = database.prepare_cached("INSERT INTO reports VALUES (NULL, ?, ?, ?)")?;
    let id = insert.insert(params![digest, !report.problems.is_empty(), json])?;
    let mut insert = database.prepare_cached("INSERT OR IGNORE INTO findings VALUES (?, ?, ?)")?;
    for finding in Finding::all(&report) {
        insert.execute(params![id, finding.id(), finding.severity().name()])?;
    }
    Ok(id)
}
