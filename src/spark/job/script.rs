//! The merge as a file for `spark-sql`.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::ddl::{no_hive_table, partition};
use super::quote::{self, TableName, literal, text};
use super::ready::{NOTHING, Ready, closed_value, refuse};
use super::rows::{Columns, decoded};
use super::wire::Rules;
use crate::error::{Error, Result};
use crate::model::{FileFormat, Layout, Moment, Schema};
use crate::spark::TABS;
use crate::store::Table;

const DATE: &str = "${hivevar:date}";
/// Linux allows an argument 128 KiB, and Spark gives the shell the whole command as one.
const LONGEST_RULES: usize = 120_000;
/// Any other byte in a path could mean something to the shell, to `--files` or to the SQL client.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-');

pub struct Job {
    pub name: TableName,
    pub source: Source,
    pub rules: Rules,
    /// This program, which Spark sends to the executors.
    pub program: PathBuf,
}

pub struct Source {
    /// A variable of the job, if `None`.
    pub table: Option<TableName>,
    /// The column with each row's batch date, in a table that has many batches.
    pub partition: Option<String>,
}

impl Job {
    pub fn script(&self, table: &Table) -> Result<String> {
        refuse_uncovered(table)?;
        self.check_program()?;
        let schema = table.schema();
        let columns = Columns::of(schema)?;
        let ready = Ready { schema, columns: &columns, target: &self.name };
        let (create, write) = (ready.create(), ready.write());
        let parts = [
            self.header(),
            self.checks(schema, &columns)?,
            self.views(schema, &columns)?,
            format!("-- Finish a job that died while it wrote the table.\n{create}\n{}", ready.views()),
            write.clone(),
            format!("-- Merge, into a table of its own.\n{create}\n{}", self.merge(&columns, &ready.name())?),
            format!("-- Write the table.\n{write}\nSELECT get_json_object(lalian_verdict, '$.counts');\n"),
        ];
        Ok(parts.join("\n\n"))
    }

    /// However it is encoded, `--files` takes a path as a list of patterns.
    fn check_program(&self) -> Result<()> {
        let name = self.program.file_name().unwrap_or_default().as_bytes();
        let is_pattern = self.program.to_string_lossy().contains([',', '*', '?', '[', ']', '{', '}', '\\']);
        if is_pattern || percent_encode(name, ENCODED).to_string().as_bytes() != name {
            return Err(Error::new("Spark cannot send a program with this path to its executors")
                .at(self.program.display())
                .hint("install it under a plain one, such as /usr/local/bin/lalian"));
        }
        Ok(())
    }

    fn header(&self) -> String {
        let Rules { mode, force, last_wins, .. } = self.rules;
        let flags = [force.then_some(", past the guards"), last_wins.then_some(", with conflicts in file order")];
        let (name, flags) = (self.name.plain(), flags.into_iter().flatten().collect::<String>());
        let program = percent_encode(self.program.as_os_str().as_bytes(), ENCODED);
        let source = if self.source.table.is_none() { " --hivevar source=DATABASE.TABLE" } else { "" };
        format!(
            "-- Merges one {mode} batch into {name}{flags}. Printed by `lalian sql`, for Spark 4.
-- Save it as merge.sql, and run only one at a time. After any failure, run it again.
--
--   spark-sql --files file://{program} --hivevar date=YYYY-MM-DD{source} -f merge.sql

-- No value turns into NULL, and no file is passed over, without an error.
SET spark.sql.ansi.enabled=true;
SET spark.sql.files.ignoreCorruptFiles=false;
SET spark.sql.files.ignoreMissingFiles=false;
-- Hive leaves the directory _lalian in a table that it overwrites.
SET spark.sql.hive.convertInsertingUnpartitionedTable=false;
DECLARE OR REPLACE lalian_date date DEFAULT try_cast('{DATE}' AS date);
DECLARE OR REPLACE lalian_accepted date;
DECLARE OR REPLACE lalian_found string;
DECLARE OR REPLACE lalian_verdict string;
DECLARE OR REPLACE lalian_step string;"
        )
    }

    fn source_table(&self) -> String {
        self.source.table.as_ref().map_or("IDENTIFIER('${hivevar:source}')".into(), TableName::sql)
    }

    fn checks(&self, schema: &Schema, columns: &Columns<'_>) -> Result<String> {
        let (target, name, keys) = (self.name.sql(), self.name.plain(), columns.partition_keys.join(", "));
        let find = |selected: String, table: &str| {
            format!("SET VAR lalian_found = lower(typeof((SELECT struct({selected}) FROM {table} LIMIT 0)));")
        };
        let batch_key = self.source.partition.as_deref().map(quote::name).transpose()?;
        let known = [columns.data()].into_iter().chain(batch_key).collect::<Vec<_>>().join(", ");
        let expected = text(&columns.row_type());
        let mut lines = vec![
            "-- Check the date and the columns.".into(),
            refuse(
                &format!("NOT (CAST(lalian_date AS string) <=> '{DATE}' AND year(lalian_date) < 9999)"),
                "'lalian: the job has no date. Hint: give it as --hivevar date=YYYY-MM-DD'",
            ),
            find(if keys.is_empty() { "*".into() } else { format!("* EXCEPT ({keys})") }, &target),
            refuse(
                &format!("lalian_found <> {expected}"),
                &format!(
                    "'lalian: {name} has the columns ' || lalian_found || ', not ' || {expected} || \
                     '. Hint: define it with `lalian init TABLE --ddl FILE`, and print the job again'"
                ),
            ),
            find(format!("* EXCEPT ({known})"), &self.source_table()),
            refuse(
                "lalian_found <> 'struct<>'",
                "'lalian: the source has columns that the table lacks: ' || lalian_found || \
                 '. Hint: name a column of batch dates with --source-partition, and leave out any other with a view'",
            ),
        ];
        if schema.layout != Layout::Flat {
            lines.push("-- A partition that the metastore lacks would be overwritten unread.".into());
            lines.push(format!("MSCK REPAIR TABLE {target};"));
        }
        Ok(lines.join("\n"))
    }

    fn views(&self, schema: &Schema, columns: &Columns<'_>) -> Result<String> {
        // Dates of one style sort as text.
        let recent =
            columns.partition_keys.last().zip(partition(schema, Moment::OPEN).pop()).map(|(key, (_, open))| {
                let (key, closed) = (format!("CAST({key} AS string)"), closed_value(schema));
                format!("\nWHERE {key} >= {closed} OR {key} <=> {}", literal(open.as_deref()))
            });
        let of_date = self.source.partition.as_deref().map(quote::name).transpose()?.map(|key| {
            format!(
                "\nWHERE CAST({key} AS string) IN (CAST(lalian_date AS string), date_format(lalian_date, 'yyyyMMdd'))"
            )
        });
        // Where only ignored columns tell a key's rows apart, the last is kept.
        let needs_order = self.rules.last_wins || !schema.ignore.is_empty();
        let mut sql = format!(
            "-- The rows that the batch can change, and the batch, as text.
CREATE OR REPLACE TEMPORARY VIEW lalian_stored AS SELECT\n  {}\nFROM {}{};
CREATE OR REPLACE TEMPORARY VIEW lalian_source AS SELECT\n  {}\nFROM {}{};",
            columns.stored(),
            self.name.sql(),
            recent.unwrap_or_default(),
            columns.source(needs_order),
            self.source_table(),
            of_date.as_deref().unwrap_or_default(),
        );
        if of_date.is_some() && !self.rules.force {
            sql += "\nSET VAR lalian_found = (SELECT side FROM lalian_source LIMIT 1);\n";
            sql += &refuse(
                "lalian_found IS NULL",
                "'lalian: the source has no row of ' || lalian_date || '. Hint: check that the batch has arrived'",
            );
        }
        Ok(sql)
    }

    fn merge(&self, columns: &Columns<'_>, ready: &str) -> Result<String> {
        let (rules, file) = (self.rules.encode()?, self.program.file_name().unwrap_or_default().to_string_lossy());
        if rules.len() > LONGEST_RULES {
            return Err(Error::new("the table has more columns than the job's command can hold")
                .hint("merge it with `lalian merge`"));
        }
        let (sent, plain, (received, values)) = (columns.sent(), columns.plain_key(), columns.received());
        let note = decoded("note");
        // Spark runs a task on each core already.
        let pipe = |step| format!("'RAYON_NUM_THREADS=2 ./{file} pipe {step} {DATE} {rules}'");
        Ok(format!(
            "INSERT INTO {ready}
SELECT kind, {note}, CAST(line AS bigint), {values}
FROM (
  SELECT TRANSFORM (side, {sent})
  {TABS}
  USING {}
  AS (kind, note, {received}, line) {TABS}
  FROM (
    SELECT * FROM (SELECT * FROM lalian_stored UNION ALL SELECT * FROM lalian_source)
    DISTRIBUTE BY {plain} SORT BY {plain}, file, piece, place
  )
);

-- Apply the guards. The table is still untouched.
SET VAR lalian_verdict = (
  SELECT TRANSFORM (kept, tallies) {TABS}
  USING {}
  AS (verdict) {TABS}
  FROM (SELECT count_if(lalian_kind <> 'tally') AS kept, concat_ws(' ', collect_list(hex(lalian_note))) AS tallies FROM {ready})
);
SET VAR lalian_found = get_json_object(lalian_verdict, '$.refusal');
SET VAR lalian_step = if(lalian_found IS NULL, {NOTHING}, 'DROP TABLE {ready}');
EXECUTE IMMEDIATE lalian_step;
{}
INSERT INTO {ready} (lalian_kind, lalian_note)
SELECT 'accepted', CAST(lalian_date AS string) WHERE get_json_object(lalian_verdict, '$.write') = 'true';",
            pipe("merge"),
            pipe("judge"),
            refuse("lalian_found IS NOT NULL", "lalian_found"),
        ))
    }
}

fn refuse_uncovered(table: &Table) -> Result<()> {
    let schema = table.schema();
    if schema.format == FileFormat::Csv || table.root().is_file() {
        return Err(no_hive_table());
    }
    if schema.valid_from.is_some() || schema.deleted_when.is_some() {
        return Err(Error::new("the job does not cover a change feed (--valid-from, --deleted-when)")
            .hint("merge this table with `lalian merge`"));
    }
    if schema.layout == Layout::Flat && table.partitions().iter().any(|partition| !partition.directory.is_empty()) {
        return Err(Error::new("the job does not cover a table that is partitioned by something other than its end")
            .hint("copy the rows to a table with one of lalian's layouts"));
    }
    Ok(())
}
