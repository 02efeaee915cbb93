//! What the selected version changed, why its change code is what it is, and where it is stored.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{FIELDS, Orders};
use crate::query::browse::{Catalog, History, Search};
use crate::store::Table;
use crate::tui::screens::Focus;
use crate::tui::session::Session;
use crate::tui::text::{Spans, clip, differing, fit, marked, plain, span, spread, value, width};
use crate::tui::widgets::{Canvas, Sheet, Target, inset};
use crate::wording::duration;

struct Comparison<'a> {
    catalog: &'a Catalog,
    table: &'a Table,
    history: &'a History,
    session: &'a Session,
    search: Option<&'a Search>,
    old: Option<usize>,
    new: usize,
    /// The width of the columns' names.
    names: usize,
    is_focused: bool,
}

impl Orders {
    pub(super) fn draw_fields(&mut self, canvas: &mut Canvas<'_>, area: Rect, focus: Focus, session: &Session) {
        let selected = &self.selected();
        let (theme, catalog, table) = (canvas.theme, self.listing.catalog(), self.listing.catalog().table());
        let pair = selected.as_ref().filter(|(history, _)| !history.versions.is_empty()).map(|&(_, version)| {
            self.compared_with(version).map_or((None, version), |other| (Some(other.min(version)), other.max(version)))
        });
        let title = match pair {
            Some((Some(old), new)) => format!("v{} → v{}", old + 1, new + 1),
            Some((None, _)) => "v1".into(),
            None => "Fields".into(),
        };
        let mut title = vec![plain(title)];
        title.extend(self.mark.map(|mark| span(format!(" · ◆ v{} is marked", mark + 1), theme.warning())));
        let inner = canvas.pane(area, Target::Pane(FIELDS), focus.pane == FIELDS, title);
        let Some((history, _)) = selected else { return };
        let mut sheet = Sheet::new(inset(inner).width.into(), theme);
        if let Some((old, new)) = pair {
            let schema = table.schema();
            let names = schema.data.iter().map(|&at| plain(schema.name(at)).width()).max().unwrap_or(0);
            let (search, names) = (self.search.as_deref(), names.min(sheet.room * 2 / 5));
            Comparison { catalog, table, history, session, search, old, new, names, is_focused: focus.pane == FIELDS }
                .write(&mut sheet);
        }
        for (place, flaw) in history.malformed.iter().take(20) {
            sheet.section("malformed row");
            sheet.say(vec![span(flaw.to_string(), theme.bad())]);
            sheet.say(vec![plain(catalog.whereabouts(*place))]);
        }
        canvas.page(inner, &mut self.cursors[FIELDS], &sheet.lines);
    }
}

impl Comparison<'_> {
    fn row(&self, version: usize) -> &[u8] {
        self.history.row(self.table, version)
    }

    fn write(&self, sheet: &mut Sheet) {
        let (schema, theme) = (self.table.schema(), sheet.theme);
        self.write_seams(sheet);
        let changed = self.old.map(|old| schema.changed_columns(self.row(old), self.row(self.new)));
        match changed.as_deref() {
            None => schema.data.iter().for_each(|&at| self.write_value(at, sheet)),
            Some([]) => sheet.say(vec![span("No value differs", theme.faint())]),
            Some(changed) => changed.iter().for_each(|&at| self.write_change(at, sheet)),
        }
        self.write_code(changed.as_deref(), sheet);
        if let Some(changed) = changed.filter(|changed| changed.len() < schema.data.len()) {
            sheet.section("unchanged");
            schema.data.iter().filter(|at| !changed.contains(at)).for_each(|&at| self.write_value(at, sheet));
        }
        sheet.section("stored at");
        for version in self.old.into_iter().chain([self.new]) {
            let location = self.catalog.whereabouts(self.history.versions[version].place);
            sheet.say(vec![span(format!("v{} ", version + 1), theme.faint()), plain(location)]);
        }
    }

    /// What is unusual about how the version began and ended.
    fn write_seams(&self, sheet: &mut Sheet) {
        let (stint, theme) = (self.history.versions[self.new], sheet.theme);
        let mut note =
            |sign: &str, text: String| sheet.say(vec![span(sign, theme.warning()), span(text, theme.warning())]);
        if let Some(away) = self.history.away_before(self.new) {
            note("↩ ", format!("back on {}, after {} away", stint.start, duration(away)));
        }
        if stint.stored_start != stint.start {
            note("! ", format!("its stored start, {}, is inherited; it began on {}", stint.stored_start, stint.start));
        }
        if stint.start == stint.end {
            note("○ ", "replaced as it began, so no date shows it".into());
        }
        if self.table.schema().marks_delete(self.row(self.new)) {
            note("× ", format!("marks the key as deleted on {}", stint.start));
        } else if self.history.is_deleted_after(self.new) {
            note("× ", format!("then deleted, on {}", stint.end));
        }
    }

    fn name(&self, at: usize, style: Style) -> Spans {
        [fit(vec![span(self.table.schema().name(at), style)], self.names), vec![plain(" ")]].concat()
    }

    fn write_change(&self, at: usize, sheet: &mut Sheet) {
        let (schema, theme) = (self.table.schema(), sheet.theme);
        let [old, new] =
            [self.old.unwrap_or(0), self.new].map(|version| schema.text(&schema.split(self.row(version)), at));
        let [old, new] = differing(old.as_deref(), new.as_deref(), theme);
        let tag = match schema.hashed.as_ref().is_some_and(|hashed| hashed.contains(&at)) {
            true => vec![span("hashed", theme.faint())],
            false => vec![span(if schema.compared.contains(&at) { "" } else { "ignored" }, theme.faint())],
        };
        let (name, arrow) = (self.name(at, Style::new().bold()), vec![span(" → ", theme.faint())]);
        let line = [name.clone(), old.clone(), arrow, new.clone()].concat();
        if width(&line) <= sheet.room {
            return sheet.say(spread(line, tag, sheet.room));
        }
        sheet.say(spread(vec![span(schema.name(at), Style::new().bold())], tag, sheet.room));
        sheet.say([vec![span("  - ", theme.bad())], old].concat());
        sheet.say([vec![span("  + ", theme.good())], new].concat());
    }

    fn write_value(&self, at: usize, sheet: &mut Sheet) {
        let (schema, theme, row) = (self.table.schema(), sheet.theme, self.row(self.new));
        let text = schema.text(&schema.split(row), at);
        let found =
            self.search.zip(text.as_ref()).map(|(search, text)| search.matched(text, schema.key_at.contains(&at)));
        let style = if self.session.status == Some(at) { self.session.colour(row, 0, theme) } else { Style::new() };
        let line = [
            self.name(at, theme.faint()),
            marked(text.as_deref(), &found.unwrap_or_default(), style, theme.found(), theme),
        ]
        .concat();
        let since = self.history.unchanged_since(self.table, self.new, at);
        let date = self.history.versions[since].start.date();
        let brief = format!("since v{}", since + 1);
        let full = (sheet.room > 44).then(|| format!("{brief}, {date}"));
        let fits = |tag: &String| self.old.is_some() && width(&line) + tag.len() < sheet.room;
        let tag = full.into_iter().chain([brief]).find(fits).map(|tag| vec![span(tag, theme.faint())]);
        sheet.hang(spread(line, tag.unwrap_or_default(), sheet.room), self.names + 1);
    }

    fn write_code(&self, changed: Option<&[usize]>, sheet: &mut Sheet) {
        let (schema, theme) = (self.table.schema(), sheet.theme);
        sheet.section(if schema.code_at.is_some() { "change code" } else { "change code, computed" });
        let code_of = |version: usize| schema.shown_code(&schema.split(self.row(version)));
        for version in self.old.into_iter().chain([self.new]) {
            let (fields, number) = (schema.split(self.row(version)), span(format!("v{} ", version + 1), theme.faint()));
            let is_wide = sheet.room >= 48;
            let verdict = match schema.code_verifies(&fields) {
                Some(true) => span(if is_wide { " ✓ verifies" } else { " ✓" }, theme.good()),
                Some(false) => span(if is_wide { " ✗ wrong" } else { " ✗" }, theme.bad()),
                None => plain(""),
            };
            let code = span(code_of(version), if version == self.new { Style::new() } else { theme.faint() });
            let room = sheet.room.saturating_sub(number.width() + verdict.width());
            sheet.say([vec![number], clip(vec![code], room), vec![verdict]].concat());
            if schema.code_verifies(&fields) == Some(false) {
                sheet.say(vec![span("   its md5 is ", theme.bad()), plain(schema.code_of(&fields).to_string())]);
            }
        }
        if schema.code_at.is_some() && schema.hashed.is_none() {
            return sheet.say(vec![span(
                "No choice of columns gives the stored codes, so they cannot be verified",
                theme.faint(),
            )]);
        }
        if let Some((old, changed)) = self.old.zip(changed) {
            let names = |is_hashed: bool| {
                let columns = changed.iter().filter(|at| schema.recipe().contains(at) == is_hashed);
                columns.map(|&at| schema.name(at)).collect::<Vec<_>>().join(", ")
            };
            let warning = |text: String| vec![span("! ", theme.warning()), span(text, theme.warning())];
            sheet.say(match (code_of(old) != code_of(self.new), &*names(true), &*names(false)) {
                (true, "", _) => warning("the code changed, but no hashed value did".into()),
                (true, hashed, _) => vec![span("moved by ", theme.faint()), plain(hashed)],
                (false, "", "") => vec![span("the same values, so the same code", theme.faint())],
                (false, "", others) => warning(format!("values changed but the code did not: it leaves out {others}")),
                (false, hashed, _) => warning(format!("{hashed} changed but the code did not")),
            });
        }
        let hashed = value(Some(&schema.hashed_text(&schema.split(self.row(self.new)))), theme.accent(), theme);
        // A wide table's would push all else out of sight.
        let hashed = if self.is_focused { hashed } else { clip(hashed, sheet.room.saturating_sub(8) * 3 / 2) };
        sheet.say([vec![span("md5 of ", theme.faint())], hashed].concat());
    }
}
