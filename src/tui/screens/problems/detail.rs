//! One problem: its cause, its rows, and its chain before and after a repair, a lane for each version.

use std::ops::Range;

use ratatui::style::Style;

use crate::audit::{Auditor, Kind, Problem, Request};
use crate::model::{Moment, Place};
use crate::query::browse::{Catalog, Stint};
use crate::tui::session::Session;
use crate::tui::text::{Spans, clip, fit, plain, span, value, width};
use crate::tui::widgets::Sheet;
use crate::tui::widgets::timeline::{Axis, Track};
use crate::wording::counted;

/// The most rows, and the most versions, that are drawn.
const MOST: usize = 12;

struct Lane<'a> {
    stint: Stint,
    text: &'a [u8],
    /// Which of the problem's rows it is or comes from, counted from 1.
    number: Option<usize>,
}

pub fn write(problem: &Problem, catalog: &Catalog, session: &Session, mut sheet: Sheet) -> Sheet {
    let (table, theme) = (catalog.table(), sheet.theme);
    sheet.say(vec![span(&problem.cause, Style::new().bold())]);
    let run = problem.run.map(|run| format!(" · written by run {run}")).unwrap_or_default();
    sheet.say(vec![span(format!("{}{run}", problem.kind.meaning()), theme.faint())]);
    sheet.section(if problem.file.is_some() { "file" } else { "rows" });
    problem.file.iter().for_each(|file| sheet.say(vec![plain(file)]));
    for (number, &place) in (1..).zip(problem.rows.iter().take(MOST)) {
        sheet.say(vec![span(format!("#{number} "), theme.warning()), plain(table.locate(place).to_string())]);
        if table.version(table.row_at(place)).is_err() || problem.kind == Kind::Malformed {
            let row = value(Some(&String::from_utf8_lossy(table.row_at(place).text)), theme.faint(), theme);
            sheet.say([vec![plain("   ")], clip(row, sheet.room * 4)].concat());
        }
    }
    if problem.rows.len() > MOST {
        sheet
            .say(vec![span(format!("and {} more", counted((problem.rows.len() - MOST) as u64, "row")), theme.faint())]);
    }

    let id = problem.rows.first().and_then(|&row| catalog.find(&catalog.key_at(row)));
    let chain = catalog.chain(id.map_or(&[], |id| catalog.places(id)));
    let lane = |text, place: Option<Place>, start: Moment, end: Moment| Lane {
        stint: Stint { place: place.unwrap_or_default(), start, stored_start: start, end },
        text,
        number: problem.rows.iter().take(MOST).position(|row| Some(*row) == place).map(|index| index + 1),
    };
    let stored: Vec<Lane<'_>> =
        chain.versions.iter().map(|it| lane(it.row.text, Some(it.row.place), it.stored_start, it.end)).collect();
    let request = Request {
        kinds: if problem.kind.is_warning() { vec![problem.kind] } else { Vec::new() },
        ..Request::default()
    };
    let drafts = Auditor::new(table).after_repair(&chain, &request);
    let repaired: Vec<Lane<'_>> =
        drafts.iter().map(|it| lane(it.text, it.origin.map(|origin| origin.row.place), it.start, it.end)).collect();
    let first = stored
        .iter()
        .position(|lane| lane.number.is_some())
        .unwrap_or(0)
        .saturating_sub(2)
        .min(stored.len().saturating_sub(MOST));
    let window = |len: usize| first.min(len)..len.min(first + MOST);
    let all: Vec<Stint> =
        [&stored, &repaired].iter().flat_map(|lanes| &lanes[window(lanes.len())]).map(|lane| lane.stint).collect();
    let drawing = Drawing { catalog, session, all: &all, differing: differing_columns(problem, catalog, session) };

    if !stored.is_empty() {
        sheet.section("as stored");
        drawing.write(&stored, window(stored.len()), &mut sheet);
    }
    sheet.section(if problem.undecided { "undecided" } else { "after repair" });
    if !problem.undecided && !repaired.is_empty() {
        drawing.write(&repaired, window(repaired.len()), &mut sheet);
    }
    let key = if problem.rows.is_empty() { "" } else { "r " };
    sheet.say(vec![span(key, theme.accent().bold()), plain(&problem.repair)]);
    sheet
}

/// The status, and the columns that tell the problem's rows apart.
pub fn differing_columns(problem: &Problem, catalog: &Catalog, session: &Session) -> Vec<usize> {
    let (table, rows) = (catalog.table(), &problem.rows[..problem.rows.len().min(MOST)]);
    let changed = rows
        .windows(2)
        .flat_map(|pair| table.schema().changed_columns(table.row_at(pair[0]).text, table.row_at(pair[1]).text));
    let mut columns: Vec<usize> = session.status.into_iter().collect();
    for at in changed {
        columns.extend(Some(at).filter(|at| !columns.contains(at)));
    }
    columns
}

struct Drawing<'a> {
    catalog: &'a Catalog,
    session: &'a Session,
    /// The versions that the axis must hold.
    all: &'a [Stint],
    differing: Vec<usize>,
}

impl Drawing<'_> {
    fn write(&self, lanes: &[Lane<'_>], window: Range<usize>, sheet: &mut Sheet) {
        let (theme, schema, shown) = (sheet.theme, self.catalog.table().schema(), &lanes[window.clone()]);
        let is_narrow = sheet.room < 64;
        let short = Axis::around(self.all, 0);
        let date =
            |moment: Moment| if is_narrow && !moment.is_open() { short.label(moment) } else { moment.to_string() };
        let dates = |stint: &Stint| {
            vec![plain(date(stint.start)), span(" → ", theme.faint()), plain(date(schema.ends.written(stint.end)))]
        };
        let values = |lane: &Lane<'_>| -> Spans {
            let columns = self.differing.iter().take(if is_narrow { 1 } else { 3 });
            columns.flat_map(|&at| self.session.cell(lane.text, at, theme).into_iter().chain([plain(" ")])).collect()
        };
        let dates_width = self.all.iter().map(|stint| width(&dates(stint))).max().unwrap_or(0);
        let values_width = shown.iter().map(|lane| width(&values(lane))).max().unwrap_or(0).min(sheet.room / 3);
        let labels = 4 + dates_width + 1 + values_width;
        let axis = Axis::around(self.all, sheet.room.saturating_sub(labels).min(48));
        for (index, lane) in window.clone().zip(shown) {
            let number =
                vec![span(lane.number.map(|number| format!("#{number}")).unwrap_or_default(), theme.warning())];
            let track = Track::lane(axis, &lane.stint)
                .thin(Moment::OPEN, theme, |_| self.session.colour(lane.text, index, theme));
            sheet.row(
                [fit(number, 4), fit(dates(&lane.stint), dates_width + 1), fit(values(lane), values_width), track]
                    .concat(),
            );
        }
        let stints: Vec<Stint> = shown.iter().map(|lane| lane.stint).collect();
        let pairs = || stints.windows(2).filter(|pair| pair[1].start < pair[1].end);
        let clashes = [
            (pairs().any(|pair| pair[1].start < pair[0].end), "▒ valid at once"),
            (pairs().any(|pair| pair[1].start > pair[0].end), "┄ no version"),
        ];
        if let Some((_, words)) = clashes.into_iter().find(|clash| clash.0) {
            let track = Track::new(axis, &stints).thin(Moment::OPEN, theme, |_| theme.faint());
            sheet.row([fit(vec![plain("    "), span(words, theme.bad())], labels), track].concat());
        }
        if window.len() < lanes.len() {
            sheet.row(vec![span(
                format!("    and {}", counted((lanes.len() - window.len()) as u64, "other version")),
                theme.faint(),
            )]);
        }
    }
}
