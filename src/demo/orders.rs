//! A month of a shop's orders: daily increments, and on Sundays a full extract that shows which were purged.

use std::collections::BTreeMap;
use std::path::Path;

use super::{create, merge, write};
use crate::error::Result;
use crate::model::{Column, Definition, Layout, Lifecycle, Mode, Moment};

const STATUSES: [&str; 4] = ["订单创建", "订单支付", "订单完成", "订单取消"];
const CREATED: usize = 0;
const PAID: usize = 1;
const COMPLETED: usize = 2;
const CANCELLED: usize = 3;
/// The first nine orders, whose rows each arrive on their `modify_date`.
const FIRST_ORDERS: &str = include_str!("../../assets/demo/first-orders.tsv");
/// Days count from 0, which is Friday 2019-02-01.
const MERGED_DAYS: i64 = 28;
const WAITING_DAYS: i64 = 2;
const BUSY_DAY: i64 = 13;
/// Its batch came late, and is still waiting.
const MISSED_DAY: i64 = 18;

/// One state of an order, and the day on which it came about.
pub struct Row {
    pub order: u32,
    pub day: i64,
    pub text: String,
    is_purged_later: bool,
}

pub fn definition() -> Definition {
    let columns = ["order_id", "create_date", "modify_date", "status"].map(Column::text);
    Definition {
        hash: Some(["order_id", "modify_date", "status"].map(Into::into).into()),
        order_by: Some("modify_date".into()),
        lifecycle: Some(Lifecycle { column: "status".into(), stages: STATUSES.map(Into::into).into() }),
        source: Some("../../stg.db/stg_order_tb".into()),
        ..Definition::new(columns.into(), vec!["order_id".into()], Layout::active_expire())
    }
}

pub fn build(warehouse: &Path) -> Result<()> {
    let root = warehouse.join("ods.db/ods_order_tb");
    let (writer, rows, mut latest) = (create(&root, definition())?, rows(), BTreeMap::new());
    for day in 0..MERGED_DAYS + WAITING_DAYS {
        let stage = |table: &str, text: String| {
            let partition = warehouse.join(format!("stg.db/{table}/dt={}", date(day)));
            write(&partition.join("000000_0"), &text).map(|()| partition)
        };
        let todays = || rows.iter().filter(|row| row.day == day);
        latest.extend(todays().map(|row| (row.order, row)));
        let increment = stage("stg_order_tb", todays().map(|row| &*row.text).collect())?;
        if day < MERGED_DAYS && day != MISSED_DAY {
            merge(&writer, &root, &increment, Mode::Incremental)?;
        }
        if day < MERGED_DAYS && day % 7 == 2 && day > 7 {
            latest.retain(|_, row| !row.is_purged_later || row.day == day);
            let extract = stage("stg_order_full", latest.values().map(|row| &*row.text).collect())?;
            merge(&writer, &root, &extract, Mode::Full)?;
        }
    }
    Ok(())
}

pub fn date(day: i64) -> Moment {
    Moment::from_ymd(2019, 2, 1).expect("it is a date").plus_days(day)
}

pub fn rows() -> Vec<Row> {
    let first = FIRST_ORDERS.split_inclusive('\n').filter_map(|line| {
        let fields: Vec<&str> = line.split('\t').collect();
        let day = Moment::parse(fields.get(2)?.as_bytes())?.day_number() - date(0).day_number();
        Some(Row {
            order: fields[0].parse().ok()?,
            day,
            text: line.into(),
            is_purged_later: line.contains(STATUSES[CANCELLED]),
        })
    });
    let mut rows: Vec<Row> = first.collect();
    let (mut random, mut order) = (fastrand::Rng::with_seed(20190201), 9);
    for created in 3..MERGED_DAYS + WAITING_DAYS {
        let orders = if created == BUSY_DAY { 520 } else { random.i64(80..130) + created };
        for _ in 0..orders {
            order += 1;
            let mut day = created;
            for (status, wait) in story(&mut random) {
                day += wait;
                let text = format!("{order:03}\t{}\t{}\t{}\n", date(created), date(day), STATUSES[status]);
                rows.push(Row { order, day, text, is_purged_later: status == CANCELLED && random.bool() });
            }
        }
    }
    rows
}

/// An order's statuses, each with the days that pass before it.
fn story(random: &mut fastrand::Rng) -> Vec<(usize, i64)> {
    let mut later = match random.u8(..100) {
        0..6 => vec![(PAID, 0), (COMPLETED, 0)],
        6..72 => vec![(PAID, random.i64(0..4)), (COMPLETED, random.i64(2..9))],
        72..86 => vec![(CANCELLED, random.i64(1..5))],
        86..92 => vec![(PAID, random.i64(1..3)), (CANCELLED, random.i64(1..6))],
        92..96 => vec![(PAID, random.i64(1..6))],
        _ => vec![],
    };
    later.insert(0, (CREATED, 0));
    later
}
