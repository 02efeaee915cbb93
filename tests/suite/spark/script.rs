//! The text of `lalian sql TABLE merge`.

use crate::support::{ORDER_COLUMNS, Sandbox};

#[test]
fn the_header_has_the_command_line_with_the_variables_that_the_job_needs() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("init ods.db/orders {ORDER_COLUMNS}"));
    let command_line = |flags: &str| {
        let job = sandbox.ok(&format!("sql ods.db/orders merge {flags}")).stdout;
        let words = shlex::split(job.lines().find_map(|line| line.strip_prefix("--   ")).unwrap()).unwrap();
        assert!(words[2].starts_with("file:///") && words[2].ends_with("/lalian"), "{words:?}");
        [&words[..2], &words[3..]].concat().join(" ")
    };
    let start = "spark-sql --files --hivevar date=YYYY-MM-DD";
    assert_eq!(command_line(""), format!("{start} --hivevar source=DATABASE.TABLE -f merge.sql"));
    assert_eq!(command_line("--source-table stg.orders"), format!("{start} -f merge.sql"));
}

#[test]
fn an_overwrite_names_its_partition_and_reads_only_the_kept_result() {
    let sandbox = Sandbox::new();
    let layouts: [(&str, &[&str]); 3] = [
        ("flat", &["`t` SELECT * FROM lalian_open'"]),
        (
            "active-expire --open NULL",
            &[
                r"`t` PARTITION (`dp` = \'expire\', `end_date` = \'' || date_format(lalian_date, 'yyyy-MM-dd') || '\') SELECT * FROM lalian_closed'",
                r"`t` PARTITION (`dp` = \'active\', `end_date` = NULL) SELECT * FROM lalian_open'",
            ],
        ),
        (
            "by-end --open 99991231",
            &[
                r"`t` PARTITION (`dt` = \'' || date_format(date_sub(lalian_date, 1), 'yyyyMMdd') || '\') SELECT * FROM lalian_closed'",
                r"`t` PARTITION (`dt` = \'99991231\') SELECT * FROM lalian_open'",
            ],
        ),
    ];
    for (index, (layout, expected)) in layouts.into_iter().enumerate() {
        sandbox.ok(&format!("init t{index} --key id --columns id,v --layout {layout}"));
        let job = sandbox.ok(&format!("sql t{index} merge --name t")).stdout;
        let found = job.lines().filter_map(|line| line.split_once("INSERT OVERWRITE TABLE ")?.1.strip_suffix(','));
        // Once to finish a job that died, and once for this one.
        assert_eq!(found.collect::<Vec<_>>(), expected.repeat(2));
    }
}

#[test]
fn a_marker_and_a_lifecycle_stay_text() {
    let sandbox = Sandbox::new();
    sandbox.ok("init plain --key id --columns id,v --open x");
    sandbox.ok("init odd --key id --columns id,v --open \"';\\${x}\\\\\n--\" --lifecycle \"v=';,\\${y}\"");
    let [plain, odd] = ["plain", "odd"].map(|table| sandbox.ok(&format!("sql {table} merge --name t")).stdout);
    for mark in [";", "${", "\n", "'"] {
        assert_eq!(odd.matches(mark).count(), plain.matches(mark).count(), "{mark}");
    }
    assert!(odd.contains(r"<=> '\047\073\044{x}\\\n--';") && odd.contains(r"= \'\\047\\073\\044{x}\\\\\\n--\')"));
}

#[test]
fn what_the_job_does_not_cover_is_refused_by_name() {
    let sandbox = Sandbox::new();
    let wide = format!("id,{}", (0..2000).map(|number| format!("column_{number}")).collect::<Vec<_>>().join(","));
    let cases = [
        ("id,at:timestamp --valid-from at", "change feed"),
        ("id,op --deleted-when op=D", "change feed"),
        ("id,v:binary", "column `v`: a binary"),
        ("id,v:array<int>", "column `v`: a array<int>"),
        ("id,lalian_date", "`lalian_date`"),
        ("id,a;b", "`a;b`"),
        (&wide, "more columns"),
    ];
    for (index, (columns, cause)) in cases.into_iter().enumerate() {
        sandbox.ok(&format!("init t{index} --key id --columns {columns}"));
        sandbox.refused(&format!("sql t{index} merge"), &[cause]);
    }
    sandbox.refused("sql t0 merge --location x", &["--location"]);
    sandbox.refused("sql t0 merge --source-table 'a;b'", &["letters, digits"]);
    sandbox.copy_fixture("hive/a1_full/ods_order_tb", "undefined");
    sandbox.refused("sql undefined merge", &["definition", "lalian init"]);
}
