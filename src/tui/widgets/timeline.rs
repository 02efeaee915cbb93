//! Versions on a time axis. Every one gets a cell if there is room, however short it was.

use ratatui::style::Style;

use crate::model::Moment;
use crate::query::browse::{Period, Stint};
use crate::tui::text::{Spans, fit, plain, span, spread, width};
use crate::tui::theme::Theme;

#[derive(Clone, Copy)]
pub struct Axis {
    first: Moment,
    last: Moment,
    /// The last cell is for the arrow of an open version.
    pub width: usize,
}

/// What one cell of the axis holds. The numbers are those of versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cell {
    Blank,
    Start(usize),
    Run(usize),
    Empty(usize),
    Open(usize),
    Overlap(usize),
    Gap,
    Deleted,
}

pub struct Track<'s> {
    axis: Axis,
    versions: &'s [Stint],
    cells: Vec<Cell>,
}

impl Axis {
    /// From the first day to the end of the last.
    pub fn over(period: Period, width: usize) -> Self {
        let (first, last) = period.days().unwrap_or((Moment::from_day_number(0), Moment::from_day_number(0)));
        Self { first, last: last.end_of_day(), width }
    }

    /// From the first start to somewhat after the last change.
    pub fn around(versions: &[Stint], width: usize) -> Self {
        let (first, last) = Stint::extent(versions);
        let is_open = versions.iter().any(|stint| stint.end.is_open());
        let after = ((last.micros() - first.micros()) / if is_open { 2 } else { 6 }).max(1);
        Self { first, last: Moment::from_micros(last.micros() + after), width }
    }

    fn cell_of(&self, moment: Moment) -> usize {
        let cells = self.width.saturating_sub(1);
        let part =
            (moment.micros() as f64 - self.first.micros() as f64) / (self.last.micros() - self.first.micros()) as f64;
        ((part * cells as f64 + 1e-6) as usize).min(cells)
    }

    /// As short as tells the axis's moments apart.
    pub fn label(&self, moment: Moment) -> String {
        let text = moment.to_string();
        let (is_one_year, is_one_day) =
            (self.first.ymd().0 == self.last.ymd().0, self.first.date() == self.last.date());
        let part = if is_one_day && !moment.is_date() {
            11..16
        } else if is_one_year {
            5..10
        } else {
            0..10
        };
        text.get(part).unwrap_or(&text).to_owned()
    }

    /// Its two ends, as a column's heading.
    pub fn heading(&self, theme: Theme) -> Spans {
        let mut labels = [self.first, self.last.date()].map(|moment| self.label(moment));
        if labels[0].len() * 2 >= self.width {
            labels.iter_mut().filter(|label| label.len() == 10).for_each(|label| label.truncate(4));
        }
        let rule = "┄".repeat(self.width.saturating_sub(2 * labels[0].len() + 2));
        let left = vec![
            span(&labels[0], theme.faint()),
            span(if rule.is_empty() { rule } else { format!(" {rule}") }, theme.frame()),
        ];
        spread(left, vec![span(&labels[1], theme.faint())], self.width)
    }
}

impl<'s> Track<'s> {
    pub fn new(axis: Axis, versions: &'s [Stint]) -> Self {
        let mut cells = vec![Cell::Blank; axis.width];
        let Some(edge) = axis.width.checked_sub(1).filter(|edge| *edge > 0) else {
            return Self { axis, versions, cells };
        };
        let has_room = versions.len() < edge;
        // The first cell that no version starts in, and how far the versions so far reach, in time and in cells.
        let (mut free, mut reach, mut filled) = (0, Moment::EARLIEST, 0);
        for (index, stint) in versions.iter().enumerate() {
            let follows_gap = index > 0 && stint.start > reach;
            let earliest = if follows_gap { filled + 1 } else { free };
            let from = match has_room {
                true => axis.cell_of(stint.start).max(earliest).min(edge - (versions.len() - index)),
                false => axis.cell_of(stint.start).min(edge - 1),
            };
            let to = axis.cell_of(stint.end).max(from + 1);
            if follows_gap {
                cells[filled.min(from)..from].fill(Cell::Gap);
            }
            cells[from..to].fill(Cell::Run(index));
            cells[from] = if stint.end <= stint.start { Cell::Empty(index) } else { Cell::Start(index) };
            if stint.start < reach.min(stint.end) {
                cells[from..axis.cell_of(reach).clamp(from + 1, to)].fill(Cell::Overlap(index));
            }
            if stint.end.is_open() {
                cells[edge] = Cell::Open(index);
            }
            (free, reach, filled) = (from + 1, reach.max(stint.end), filled.max(to));
        }
        if !reach.is_open() && !versions.is_empty() {
            cells[filled] = Cell::Deleted;
        }
        Self { axis, versions, cells }
    }

    /// One of several versions, in a lane of its own.
    pub fn lane(axis: Axis, version: &'s Stint) -> Self {
        let mut track = Self::new(axis, std::slice::from_ref(version));
        track.cells.iter_mut().filter(|cell| **cell == Cell::Deleted).for_each(|cell| *cell = Cell::Blank);
        track
    }

    fn style(&self, cell: Cell, theme: Theme, colour: &impl Fn(usize) -> Style) -> Style {
        match cell {
            Cell::Start(index) | Cell::Run(index) | Cell::Empty(index) | Cell::Open(index) => colour(index),
            Cell::Overlap(_) => theme.bad(),
            Cell::Blank | Cell::Gap | Cell::Deleted => theme.faint(),
        }
    }

    /// A thin line with a dot where each version starts. What lies after `moment` is faint.
    pub fn thin(&self, moment: Moment, theme: Theme, colour: impl Fn(usize) -> Style) -> Spans {
        let (now, mut x) = (self.axis.cell_of(moment), 0);
        let mut spans = Spans::new();
        for run in self.cells.chunk_by(PartialEq::eq) {
            let (cell, style) = (run[0], self.style(run[0], theme, &colour));
            let past = match cell {
                Cell::Start(index) | Cell::Empty(index) => usize::from(self.versions[index].start <= moment),
                Cell::Run(index) if self.versions[index].start > moment => 0,
                _ if moment.is_open() => run.len(),
                _ => now.saturating_sub(x).min(run.len()),
            };
            let glyph = cell.glyph();
            let later = match cell {
                Cell::Run(_) => "─",
                Cell::Start(_) => "•",
                _ => glyph,
            };
            spans.extend([span(glyph.repeat(past), style), span(later.repeat(run.len() - past), theme.frame())]);
            x += run.len();
        }
        spans
    }

    /// A band for each version, with its number and as much of its name as fits.
    pub fn bands(
        &self,
        theme: Theme,
        colour: impl Fn(usize) -> Style,
        name: impl Fn(usize) -> Option<String>,
    ) -> Spans {
        let is_one_band = |a: &Cell, b: &Cell| a == b || matches!((a, b), (Cell::Start(a), Cell::Run(b)) if a == b);
        let band = |run: &[Cell]| {
            let style = self.style(run[0], theme, &colour);
            let Cell::Start(index) = run[0] else {
                let glyph = if let Cell::Run(_) = run[0] { "█" } else { run[0].glyph() };
                return vec![span(glyph.repeat(run.len()), style)];
            };
            let number = format!("v{}", index + 1);
            let named = name(index).map(|name| format!("{number} {name}"));
            let label = named.into_iter().chain([number]).map(plain).find(|label| label.width() < run.len());
            let spans = fit([plain("▏")].into_iter().chain(label).collect(), run.len());
            spans.into_iter().map(|span| span.style(theme.badge(style))).collect()
        };
        self.cells.chunk_by(is_one_band).flat_map(band).collect()
    }

    /// The dates of as many starts as fit, and of the end.
    pub fn dates(&self, theme: Theme) -> Spans {
        let (mut text, mut last) = (String::new(), None);
        for (x, cell) in self.cells.iter().enumerate().filter(|&(x, cell)| x == 0 || self.cells[x - 1] != *cell) {
            let moment = match *cell {
                _ if x == 0 => Some(self.axis.first),
                Cell::Start(index) | Cell::Empty(index) | Cell::Overlap(index) => Some(self.versions[index].start),
                Cell::Gap | Cell::Deleted => {
                    x.checked_sub(1).and_then(|x| self.cells[x].version()).map(|index| self.versions[index].end)
                }
                _ => None,
            };
            let Some(label) = moment.map(|moment| self.axis.label(moment)).filter(|label| Some(label) != last.as_ref())
            else {
                continue;
            };
            let x = x.min(self.axis.width.saturating_sub(label.len()));
            if text.is_empty() || x > text.len() {
                text = format!("{text:x$}{label}");
                last = Some(label);
            }
        }
        vec![span(text, theme.faint())]
    }

    /// A line under the cells of the selected version, and one under those of the version that it is compared with.
    pub fn underline(&self, selected: usize, other: Option<usize>, theme: Theme) -> Spans {
        let mark = |cell: &Cell| match cell.version() {
            Some(index) if index == selected => span("━", theme.accent()),
            Some(index) if Some(index) == other => span("─", theme.faint()),
            _ => plain(" "),
        };
        let mut spans: Spans = self.cells.iter().map(mark).collect();
        // Among more versions than cells, a later one may have taken its place.
        if let Some(stint) =
            self.versions.get(selected).filter(|_| width(&spans) > 0 && spans.iter().all(|span| span.content != "━"))
        {
            spans[self.axis.cell_of(stint.start)] = span("━", theme.accent());
        }
        spans
    }
}

impl Cell {
    fn version(self) -> Option<usize> {
        match self {
            Self::Start(index) | Self::Run(index) | Self::Empty(index) | Self::Open(index) | Self::Overlap(index) => {
                Some(index)
            }
            Self::Blank | Self::Gap | Self::Deleted => None,
        }
    }

    fn glyph(self) -> &'static str {
        match self {
            Self::Blank => " ",
            Self::Start(_) => "●",
            Self::Run(_) => "━",
            Self::Empty(_) => "○",
            Self::Open(_) => "▶",
            Self::Overlap(_) => "▒",
            Self::Gap => "┄",
            Self::Deleted => "×",
        }
    }
}

#[cfg(test)]
mod tests {
    use ratatui::text::Line;

    use super::*;
    use crate::model::Place;

    fn drawn(spans: &[(i64, Option<i64>)]) -> String {
        let day = Moment::from_day_number;
        let stint = |&(start, end): &(i64, Option<i64>)| Stint {
            place: Place::default(),
            start: day(start),
            stored_start: day(start),
            end: end.map_or(Moment::OPEN, day),
        };
        let (versions, axis): (Vec<_>, _) =
            (spans.iter().map(stint).collect(), Axis::over(Period::of([day(0), day(9)]), 11));
        Line::from(Track::new(axis, &versions).thin(Moment::OPEN, Theme::Mono, |_| Style::new())).to_string()
    }

    #[test]
    fn gaps_overlaps_empty_versions_and_deletes_all_show() {
        assert_eq!(drawn(&[(0, Some(3)), (3, None)]), "●━━●━━━━━━▶");
        assert_eq!(drawn(&[(1, Some(3)), (6, Some(8))]), " ●━┄┄┄●━×  ");
        assert_eq!(drawn(&[(0, Some(6)), (3, None)]), "●━━▒▒▒━━━━▶");
        assert_eq!(drawn(&[(9, Some(9)), (9, Some(9)), (9, None)]), "       ○○●▶");
    }
}
