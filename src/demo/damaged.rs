//! Some of the same orders, merged for a week by the usual Hive script and then handled carelessly.

use std::collections::BTreeMap;
use std::path::Path;

use super::orders::{self, Row, date};
use super::{create, write};
use crate::error::Result;
use crate::model::{Definition, Dialect, Moment, Schema, Stamper, Stamps};

const DAYS: i64 = 7;
/// From this day on, the staging table had every state of an order, and not only its last.
const UNFILTERED_FROM: i64 = 5;

#[derive(Clone, Copy)]
struct Stored<'r> {
    row: &'r Row,
    start: i64,
}

pub fn build(warehouse: &Path) -> Result<()> {
    let root = warehouse.join("ods.db/ods_order_tb_by_script");
    // With no lifecycle, nothing orders two states of one day.
    let definition =
        Definition { lifecycle: None, source: None, dialect: Dialect::plain(b'\t'), ..orders::definition() };
    let schema = Schema::new(definition.clone())?;
    let text = |versions: &[Stored<'_>]| {
        let mut text = Vec::new();
        for Stored { row, start } in versions {
            let stamps = Stamps { start: Some(date(*start)), end: None, recode: true };
            Stamper::new(&schema, &mut text).stamp(row.text.trim_end().as_bytes(), stamps);
            text.push(b'\n');
        }
        String::from_utf8_lossy_owned(text)
    };
    let file = |end: Moment, name: &str| root.join(schema.directory_for(end)).join(name);

    let (rows, mut active) = (orders::rows(), Vec::new());
    for day in 0..DAYS {
        let mut staged = BTreeMap::<u32, Vec<&Row>>::new();
        for row in rows.iter().filter(|row| row.day == day && (row.order < 10 || row.order % 16 == 0)) {
            let of_order = staged.entry(row.order).or_default();
            if day < UNFILTERED_FROM {
                of_order.clear();
            }
            of_order.push(row);
        }
        let expired = merge_by_script(&mut active, staged, day);
        write(&file(date(day), "000000_0"), &text(&expired))?;
    }
    active.sort_by_key(|version| version.row.order);
    // Someone reworded a status in place, a value had a line break in it, and a part of the table was loaded again.
    let edited = text(&active).replacen("订单创建", "订单已创建", 1) + "999\t2019-02-07\t2019-02-07\t订单\n";
    write(&file(Moment::OPEN, "000000_0"), &edited)?;
    write(&file(Moment::OPEN, "000000_0_copy_1"), &text(&active[active.len() - 1..]))?;
    create(&root, definition).map(drop)
}

/// The script joins staging to the active rows. Each pair expires the old row and opens the new one, with the
/// old one's start. Returns the expired rows.
fn merge_by_script<'r>(active: &mut Vec<Stored<'r>>, staged: BTreeMap<u32, Vec<&'r Row>>, day: i64) -> Vec<Stored<'r>> {
    let mut expired = Vec::new();
    for (order, rows) in staged {
        let old: Vec<Stored<'r>> = active.extract_if(.., |version| version.row.order == order).collect();
        for row in rows {
            let starts = old.iter().map(|version| version.start).chain(old.is_empty().then_some(day));
            active.extend(starts.map(|start| Stored { row, start }));
            expired.extend(&old);
        }
    }
    expired
}
