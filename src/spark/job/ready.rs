//! The table that keeps the job's result, and the overwrites from it.
//!
//! The result is marked once the guards have accepted it. Only a marked result is ever copied over the table's
//! partitions, and a job that finds one finishes that copy before it does anything else.

use super::ddl::partition;
use super::quote::{TableName, literal, statement};
use super::rows::Columns;
use crate::model::{DateStyle, Ends, Layout, Moment, Schema};

/// For a step that is not to be taken.
pub const NOTHING: &str = "'SELECT 1 WHERE false'";

pub struct Ready<'a> {
    pub schema: &'a Schema,
    pub columns: &'a Columns<'a>,
    pub target: &'a TableName,
}

impl Ready<'_> {
    pub fn name(&self) -> String {
        self.target.with_suffix("__lalian_ready").sql()
    }

    /// It has the target's own types, so that a value that is too long fails here, and not in an overwrite.
    pub fn create(&self) -> String {
        let (ready, all, target) = (self.name(), self.columns.all(), self.target.sql());
        format!(
            "CREATE TABLE IF NOT EXISTS {ready} USING parquet AS
SELECT '' AS lalian_kind, '' AS lalian_note, 0L AS lalian_line, {all} FROM {target} WHERE false;"
        )
    }

    /// Each partition's new rows. A key's versions are in one file, and in the order that the merge gave them.
    pub fn views(&self) -> String {
        let (ready, all, key) = (self.name(), self.columns.all(), self.columns.key());
        let view = |kind| {
            format!(
                "CREATE OR REPLACE TEMPORARY VIEW lalian_{kind} AS SELECT {all}
FROM (SELECT * FROM {ready} WHERE lalian_kind = '{kind}' DISTRIBUTE BY {key} SORT BY {key}, lalian_line);"
            )
        };
        if self.schema.layout == Layout::Flat { view("open") } else { ["open", "closed"].map(view).join("\n") }
    }

    /// Copies an accepted result over the partitions, and drops it. Doing so twice is harmless.
    pub fn write(&self) -> String {
        let (ready, name) = (self.name(), self.target.plain());
        let unfinished = format!(
            "'lalian: the merge of ' || lalian_accepted || ' has not finished writing {name}. \
             Hint: run the job for that date first'"
        );
        let accepted = format!("SELECT CAST(max(lalian_note) AS date) FROM {ready} WHERE lalian_kind = 'accepted'");
        let mut lines = vec![
            format!("SET VAR lalian_accepted = ({accepted});"),
            refuse("lalian_accepted <> lalian_date", &unfinished),
        ];
        let mut overwrite = |condition: &str, statement: String| {
            lines.push(format!("SET VAR lalian_step = if(lalian_accepted IS NOT NULL{condition},"));
            lines.push(format!("  {statement},\n  {NOTHING});\nEXECUTE IMMEDIATE lalian_step;"));
        };
        let mut insert = format!("INSERT OVERWRITE TABLE {}", self.target.sql());
        // Partitions are named in full, so that no setting can widen an overwrite to others.
        if let Some(end) = self.columns.partition_keys.last() {
            // Any day will do for the values before the last.
            let mut closed = self.partition(Moment::today());
            closed.pop();
            closed.push(format!("{end} = '"));
            let before = statement(&format!("{insert} PARTITION ({}", closed.join(", ")));
            // Closed versions go first. Until the open ones follow, a reader sees some twice, and loses none.
            overwrite(
                &format!(" AND EXISTS (SELECT 1 FROM {ready} WHERE lalian_kind = 'closed')"),
                [before, closed_value(self.schema), statement("') SELECT * FROM lalian_closed")].join(" || "),
            );
            insert += &format!(" PARTITION ({})", self.partition(Moment::OPEN).join(", "));
        }
        overwrite("", statement(&format!("{insert} SELECT * FROM lalian_open")));
        format!("{}\nDROP TABLE {ready};", lines.join("\n"))
    }

    fn partition(&self, end: Moment) -> Vec<String> {
        let pairs = self.columns.partition_keys.iter().zip(partition(self.schema, end));
        pairs.map(|(key, (_, value))| format!("{key} = {}", literal(value.as_deref()))).collect()
    }
}

/// The value of the partition that the job's date closes versions into.
pub fn closed_value(schema: &Schema) -> String {
    let day = if schema.ends == Ends::Inclusive { "date_sub(lalian_date, 1)" } else { "lalian_date" };
    let dates = if let Layout::ByEnd { dates, .. } = schema.layout { dates } else { schema.dates };
    let pattern = match dates {
        DateStyle::Dashes => "yyyy-MM-dd",
        DateStyle::Slashes => "yyyy/MM/dd",
        DateStyle::Compact => "yyyyMMdd",
    };
    format!("date_format({day}, '{pattern}')")
}

/// Spark works this out on the driver, so the message is not buried under failed tasks.
pub fn refuse(condition: &str, message: &str) -> String {
    format!("SELECT raise_error({message})\nFROM VALUES (0) WHERE {condition};")
}
