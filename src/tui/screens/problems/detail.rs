//! One problem: its cause, its rows, and its chain before and after a repair, a lane for each version.

use ratatui::style::Style;

use crate::audit::{Kind, Problem};
use crate::model::{Ends, Moment};
use crate::query::browse::{Catalog, Lane, Lanes, Stint, request_for, telling_columns};
use crate::store::Table;
use crate::tui::session::Session;
use crate::tui::text::{Spans, clip, fit, plain, span, value, width};
use crate::tui::widgets::Sheet;
use crate::tui::widgets::timeline::{Axis, Track};
use crate::wording::counted;

/// For a row's number.
const MARGIN: usize = 4;
const WIDEST_AXIS: usize = 48;

pub fn write(problem: &Problem, catalog: &Catalog, session: &Session, mut sheet: Sheet) -> Sheet {
    let (table, theme) = (catalog.table(), sheet.theme);
    sheet.say(vec![span(&problem.cause, Style::new().bold())]);
    let run = problem.run.map(|run| format!(" · written by run {run}")).unwrap_or_default();
    sheet.say(vec![span(format!("{}{run}", problem.kind.meaning()), theme.faint())]);
    write_rows(problem, table, &mut sheet);

    let id = problem.rows.first().and_then(|&row| catalog.find(&catalog.key_at(row)));
    let chain = catalog.chain(id.map_or(&[], |id| catalog.places(id)));
    let [stored, repaired] = Lanes::before_and_after(table, problem, &chain, &request_for(problem));
    let drawing = Drawing {
        session,
        ends: table.schema().ends,
        all: stored.shown.iter().chain(&repaired.shown).map(|lane| lane.stint).collect(),
        columns: telling_columns(table, problem, session.status),
    };
    if !stored.shown.is_empty() {
        sheet.section("as stored");
        drawing.write(&stored, &mut sheet);
    }
    sheet.section(if problem.undecided { "undecided" } else { "after repair" });
    if !problem.undecided {
        drawing.write(&repaired, &mut sheet);
    }
    let key = if problem.rows.is_empty() { "" } else { "r " };
    sheet.say(vec![span(key, theme.accent().bold()), plain(&problem.repair)]);
    sheet
}

fn write_rows(problem: &Problem, table: &Table, sheet: &mut Sheet) {
    let theme = sheet.theme;
    if let Some(file) = &problem.file {
        sheet.section("file");
        return sheet.say(vec![plain(file)]);
    }
    sheet.section("rows");
    for (number, &place) in (1..=Lanes::MOST).zip(&problem.rows) {
        sheet.say(vec![span(format!("#{number} "), theme.warning()), plain(table.locate(place).to_string())]);
        let row = table.row_at(place);
        if problem.kind == Kind::Malformed || table.version(row).is_err() {
            let text = value(Some(&String::from_utf8_lossy(row.text)), theme.faint(), theme);
            sheet.say([vec![plain("   ")], clip(text, sheet.room * 4)].concat());
        }
    }
    let more = problem.rows.len().saturating_sub(Lanes::MOST);
    if more > 0 {
        sheet.say(vec![span(format!("and {}", counted(more as u64, "more row")), theme.faint())]);
    }
}

/// What the two chains share, so that they line up.
struct Drawing<'a> {
    session: &'a Session,
    ends: Ends,
    /// The versions that the axis must hold.
    all: Vec<Stint>,
    columns: Vec<usize>,
}

impl Drawing<'_> {
    fn write(&self, lanes: &Lanes<'_>, sheet: &mut Sheet) {
        let theme = sheet.theme;
        let is_narrow = sheet.room < 64;
        let short = Axis::around(&self.all, 0);
        let date =
            |moment: Moment| if is_narrow && !moment.is_open() { short.label(moment) } else { moment.to_string() };
        let dates = |stint: &Stint| {
            vec![plain(date(stint.start)), span(" → ", theme.faint()), plain(date(self.ends.written(stint.end)))]
        };
        let values = |lane: &Lane<'_>| -> Spans {
            let columns = self.columns.iter().take(if is_narrow { 1 } else { 3 });
            columns.flat_map(|&at| self.session.cell(lane.text, at, theme).into_iter().chain([plain(" ")])).collect()
        };
        let dates_width = self.all.iter().map(|stint| width(&dates(stint))).max().unwrap_or(0) + 1;
        let values_width = lanes.shown.iter().map(|lane| width(&values(lane))).max().unwrap_or(0).min(sheet.room / 3);
        let labels_width = MARGIN + dates_width + values_width;
        let axis = Axis::around(&self.all, sheet.room.saturating_sub(labels_width).min(WIDEST_AXIS));
        for (version, lane) in (lanes.skipped..).zip(&lanes.shown) {
            let number = lane.number.map(|number| format!("#{number}")).unwrap_or_default();
            let colour = |_| self.session.colour(lane.text, version, theme);
            let mut row = fit(vec![span(number, theme.warning())], MARGIN);
            row.extend(fit(dates(&lane.stint), dates_width));
            row.extend(fit(values(lane), values_width));
            row.extend(Track::lane(axis, &lane.stint).thin(Moment::OPEN, theme, colour));
            sheet.row(row);
        }
        let margin = || plain(" ".repeat(MARGIN));
        let stints: Vec<Stint> = lanes.shown.iter().map(|lane| lane.stint).collect();
        if let Some(words) = clash_in(&stints) {
            let track = Track::new(axis, &stints).thin(Moment::OPEN, theme, |_| theme.faint());
            sheet.row([fit(vec![margin(), span(words, theme.bad())], labels_width), track].concat());
        }
        if lanes.left_out > 0 {
            let others = counted(lanes.left_out as u64, "other version");
            sheet.row(vec![margin(), span(format!("and {others}"), theme.faint())]);
        }
    }
}

/// What the versions show when they are drawn in one lane, if that is worth a look.
fn clash_in(stints: &[Stint]) -> Option<&'static str> {
    let mut pairs = stints.array_windows().filter(|[_, later]| later.start < later.end);
    if pairs.clone().any(|[earlier, later]| later.start < earlier.end) {
        return Some("▒ valid at once");
    }
    pairs.any(|[earlier, later]| later.start > earlier.end).then_some("┄ no version")
}
