//! Users' text as spans: safe to show, measured by display width, and with nothing invisible left so.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::theme::Theme;
use crate::wording::visible;

pub type Spans = Vec<Span<'static>>;

/// No screen has room for more of one value.
const LONGEST: usize = 4_000;
/// Longer values are compared only at their two ends.
const LONGEST_DIFF: usize = 400;

/// Any text, with its control characters spelled out.
pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(visible(text.as_ref()).into_owned(), style)
}

pub fn plain(text: impl AsRef<str>) -> Span<'static> {
    span(text, Style::new())
}

/// The pieces, with `gap` between each two.
pub fn joined(pieces: impl IntoIterator<Item = Spans>, gap: &str) -> Spans {
    pieces.into_iter().collect::<Vec<_>>().join(&plain(gap))
}

pub fn width(spans: &[Span<'_>]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// A value, so that NULL, empty text, the text `NULL` and spaces at the edges all look different.
pub fn value(text: Option<&str>, style: Style, theme: Theme) -> Spans {
    marked(text, &[], style, style, theme)
}

/// As [`value`], with the bytes in `ranges` in the style `mark`.
pub fn marked(text: Option<&str>, ranges: &[Range<usize>], style: Style, mark: Style, theme: Theme) -> Spans {
    let whole = match text {
        None => return vec![Span::styled("NULL", theme.faint().italic())],
        Some("") => return vec![Span::styled("\"\"", theme.faint())],
        Some("NULL") => return vec![Span::styled("\"NULL\"", style)],
        Some(text) => text,
    };
    let text = &whole[..whole.floor_char_boundary(LONGEST)];
    let inner = whole.len() - whole.trim_start().len()..whole.trim_end().len();
    let mut spans = Spans::new();
    for (at, grapheme) in text.grapheme_indices(true) {
        let is_marked = ranges.iter().any(|range| range.start < at + grapheme.len() && at < range.end);
        let is_space = grapheme.chars().all(|c| c.is_whitespace() && !c.is_control());
        let style = if is_marked { style.patch(mark) } else { style };
        push(&mut spans, &if is_space && !inner.contains(&at) { "␣".into() } else { visible(grapheme) }, style);
    }
    spans.extend((text.len() < whole.len()).then(|| Span::styled("…", theme.faint())));
    spans
}

fn push(spans: &mut Spans, text: &str, style: Style) {
    match spans.last_mut() {
        Some(last) if last.style == style => last.content.to_mut().push_str(text),
        _ => spans.push(Span::styled(text.to_owned(), style)),
    }
}

/// Two values, each with the characters marked that the other lacks.
pub fn differing(old: Option<&str>, new: Option<&str>, theme: Theme) -> [Spans; 2] {
    let texts = [old, new].map(Option::unwrap_or_default);
    let pieces = texts.map(|text| text[..text.floor_char_boundary(LONGEST)].graphemes(true).collect::<Vec<_>>());
    let [a, b] = &pieces;
    let head = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let tail = a[head..].iter().rev().zip(b[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let mut changes = vec![[head..a.len() - tail, head..b.len() - tail]];
    if a.len().max(b.len()) <= LONGEST_DIFF {
        let steps = capture_diff_slices(Algorithm::Myers, a, b);
        // Unrelated words share a letter or two by chance, and marking around those only hides the change.
        let is_chance = |at: usize| (1..steps.len() - 1).contains(&at) && steps[at].old_range().len() < 3;
        let changed = steps.iter().enumerate().filter(|&(at, step)| step.tag() != DiffTag::Equal || is_chance(at));
        changes = changed.map(|(_, step)| [step.old_range(), step.new_range()]).collect();
    }
    [(0, old, theme.removed()), (1, new, theme.added())].map(|(side, text, mark)| {
        let offset = |count: usize| pieces[side][..count].iter().map(|piece| piece.len()).sum::<usize>();
        let ranges = changes.iter().map(|change| offset(change[side].start)..offset(change[side].end));
        marked(text, &ranges.filter(|range| !range.is_empty()).collect::<Vec<_>>(), Style::new(), mark, theme)
    })
}

/// Cut to a width, with an ellipsis if anything is lost.
pub fn clip(spans: Spans, room: usize) -> Spans {
    if width(&spans) <= room {
        return spans;
    }
    let (mut clipped, mut used) = (Spans::new(), 1);
    for span in &spans {
        for grapheme in span.content.graphemes(true) {
            used += grapheme.width();
            if used > room {
                push(&mut clipped, if room > 0 { "…" } else { "" }, span.style);
                return clipped;
            }
            push(&mut clipped, grapheme, span.style);
        }
    }
    clipped
}

/// Cut or padded to exactly this width.
pub fn fit(spans: Spans, room: usize) -> Spans {
    let mut spans = clip(spans, room);
    spans.push(Span::raw(" ".repeat(room.saturating_sub(width(&spans)))));
    spans
}

/// As [`fit`], with the padding on the left.
pub fn fit_right(spans: Spans, room: usize) -> Spans {
    let mut spans = fit(spans, room);
    spans.rotate_right(1);
    spans
}

/// `left`, and `right` at the far end if there is room for both.
pub fn spread(left: Spans, right: Spans, room: usize) -> Spans {
    match room.checked_sub(width(&right)).filter(|rest| *rest > width(&left)) {
        Some(rest) => [fit(left, rest), right].concat(),
        None => left,
    }
}

/// Broken after spaces or slashes where it can be. Later lines start `indent` cells in.
pub fn wrap(spans: Spans, room: usize, indent: usize) -> Vec<Line<'static>> {
    if width(&spans) <= room {
        return vec![spans.into()];
    }
    let cells: Vec<(&str, Style)> =
        spans.iter().flat_map(|span| span.content.graphemes(true).map(|grapheme| (grapheme, span.style))).collect();
    let mut lines = Vec::new();
    let mut rest = &cells[..];
    while !rest.is_empty() {
        let indent = if lines.is_empty() { 0 } else { indent.min(room / 2) };
        let mut used = indent;
        let fitting = rest.iter().take_while(|cell| {
            used += cell.0.width();
            used <= room || cell.0 == " " && used == room + 1
        });
        let fitting = fitting.count().max(1);
        let gap = rest[..fitting].iter().rposition(|cell| matches!(cell.0, " " | "/"));
        let taken = gap.filter(|gap| fitting < rest.len() && *gap > fitting / 3).map_or(fitting, |gap| gap + 1);
        let mut line = vec![Span::raw(" ".repeat(indent))];
        let kept = taken - usize::from(rest[taken - 1].0 == " ");
        rest[..kept].iter().for_each(|&(grapheme, style)| push(&mut line, grapheme, style));
        lines.push(line.into());
        rest = &rest[taken..];
    }
    lines
}

/// A bar of `share` of `room` cells. Anything above nothing shows.
pub fn bar(share: f64, room: usize) -> String {
    let cells = (share.clamp(0.0, 1.0) * room as f64).round() as usize;
    if cells == 0 && share > 0.0 && room > 0 { "▪".into() } else { "■".repeat(cells) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(spans: Spans) -> String {
        Line::from(spans).to_string()
    }

    #[test]
    fn null_empty_and_spaces_are_told_apart() {
        let values = [None, Some("NULL"), Some(""), Some(" "), Some(" a b\u{3000}"), Some("\x1b[2J")];
        let values = values.map(|text| shown(value(text, Style::new(), Theme::Mono)));
        assert_eq!(values, ["NULL", "\"NULL\"", "\"\"", "␣", "␣a b␣", "\\x1b[2J"]);
    }

    #[test]
    fn wide_characters_are_never_cut_in_half() {
        assert_eq!(shown(fit(vec![plain("订单创建")], 6)), "订单… ");
        assert_eq!(wrap(vec![plain("订单创建")], 5, 0).len(), 2);
    }

    #[test]
    fn only_the_changed_characters_are_marked() {
        let marks = differing(Some("2019-02-01 订单创建"), Some("2019-02-03 订单支付"), Theme::Dark).map(|spans| {
            spans.into_iter().filter(|span| span.style != Style::new()).map(|span| span.content).collect::<Vec<_>>()
        });
        assert_eq!(marks, [["1", "创建"], ["3", "支付"]]);
    }
}
