//! Turning rows into cells. All text reaches the screen through here, and is escaped and searched for secrets
//! on the way.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use smol_str::SmolStr;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::secrets::Redactor;
use crate::trace::escape_controls;
use crate::tui::row::{Row, spans_width};
use crate::tui::search::Query;

/// A wrapped row is cut here, so that a line of a megabyte costs no more than a screenful.
const MOST_WRAPPED_LINES: usize = 100;

thread_local! {
    /// That of the frame being drawn, unless secrets are revealed. Here, no pane or popup can forget to use it.
    pub static REDACTOR: RefCell<Option<Arc<Redactor>>> = const { RefCell::new(None) };
}

fn redacted(text: &str) -> Cow<'_, str> {
    REDACTOR.with_borrow(|redactor| redactor.as_ref().map_or(text.into(), |redactor| redactor.redact(text)))
}

/// Styles can cut a secret in parts, as where a diff marks the changed words. Such spans become one.
fn redacted_spans<'s>(spans: &'s [Span], most_glyphs: usize) -> Vec<Span<'s>> {
    // Of a very long line, only what can show is searched.
    let mut room = most_glyphs.saturating_mul(16).saturating_add(256);
    let mut whole = String::new();
    let mut shown = Vec::new();
    for span in spans {
        let text = &span.content[..span.content.floor_char_boundary(room)];
        room -= text.len();
        whole += text;
        shown.push(Span::styled(redacted(text), span.style));
        if text.len() < span.content.len() {
            break;
        }
    }
    if shown.len() < 2 {
        return shown;
    }
    match redacted(&whole) {
        Cow::Owned(masked) if masked != shown.iter().map(|span| &*span.content).collect::<String>() => {
            vec![Span::styled(masked, shown[0].style)]
        }
        _ => shown,
    }
}

#[derive(Clone)]
struct Glyph {
    text: SmolStr,
    width: usize,
    style: Style,
}

/// One line of the screen.
#[derive(Default)]
pub struct Line {
    glyphs: Vec<Glyph>,
    pub fill: Style,
}

#[derive(Clone, Copy, Default)]
pub struct Flow<'a> {
    pub width: usize,
    pub left: usize,
    pub wrap: bool,
    pub marked: Option<(&'a Query, Style)>,
}

fn glyphs(spans: &[Span], most: usize, marks: &[Range<usize>], mark: Style) -> Vec<Glyph> {
    let mut all = Vec::new();
    let mut start = 0;
    for span in redacted_spans(spans, most) {
        let text = &span.content;
        let style_at = |offset: usize| {
            let is_marked = marks.iter().any(|range| range.contains(&(start + offset)));
            if is_marked { span.style.patch(mark) } else { span.style }
        };
        if text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) {
            // Nearly all text is of this kind, in which each byte is a glyph.
            let glyph = |at: usize| Glyph { text: SmolStr::new_inline(&text[at..=at]), width: 1, style: style_at(at) };
            all.extend((0..text.len()).take(most.saturating_add(1).saturating_sub(all.len())).map(glyph));
        } else {
            for (offset, grapheme) in text.grapheme_indices(true) {
                if all.len() > most {
                    break;
                }
                let style = style_at(offset);
                let escaped = escape_controls(grapheme);
                let shown = escaped.graphemes(true).map(|text| Glyph { text: text.into(), width: text.width(), style });
                all.extend(shown.filter(|glyph| glyph.width > 0));
            }
        }
        if all.len() > most {
            break;
        }
        start += span.content.len();
    }
    all
}

fn plain(spans: &[Span], most: usize) -> Vec<Glyph> {
    glyphs(spans, most, &[], Style::new())
}

fn blanks(count: usize) -> impl Iterator<Item = Glyph> {
    std::iter::repeat_n(Glyph { text: " ".into(), width: 1, style: Style::new() }, count)
}

fn columns(glyphs: &[Glyph]) -> usize {
    glyphs.iter().map(|glyph| glyph.width).sum()
}

/// How many of the glyphs fit in `room` columns.
fn fitting(glyphs: &[Glyph], room: usize) -> usize {
    let ends = glyphs.iter().scan(0, |used, glyph| {
        *used += glyph.width;
        Some(*used)
    });
    ends.take_while(|end| *end <= room).count()
}

fn cut(glyphs: &[Glyph], room: usize) -> Vec<Glyph> {
    if fitting(glyphs, room) == glyphs.len() || room == 0 {
        return glyphs[..fitting(glyphs, room)].to_vec();
    }
    let kept = fitting(glyphs, room - 1);
    let ellipsis = Glyph { text: "…".into(), width: 1, style: glyphs[kept].style };
    glyphs[..kept].iter().cloned().chain([ellipsis]).collect()
}

/// Breaks at spaces or slashes where it can, and lines the later parts up under the first one's text.
fn wrapped(mut rest: &[Glyph], room: usize) -> Vec<Vec<Glyph>> {
    let hang = rest.iter().take_while(|glyph| glyph.text == " ").count().min(room / 2);
    let mut parts: Vec<Vec<Glyph>> = Vec::new();
    while parts.is_empty() || (!rest.is_empty() && parts.len() < MOST_WRAPPED_LINES) {
        let indent = if parts.is_empty() { 0 } else { hang };
        let most = fitting(rest, room - indent).max(1).min(rest.len());
        let last =
            |mark| rest[..most].iter().rposition(|glyph| glyph.text == mark).filter(|at| *at > hang.max(most / 3));
        let space = last(" ").or_else(|| last("/"));
        let (part, later) = rest.split_at(space.filter(|_| most < rest.len()).map_or(most, |space| space + 1));
        parts.push(blanks(indent).chain(part.iter().cloned()).collect());
        rest = later;
    }
    parts
}

/// The lines that a row takes: one, unless it wraps.
pub fn lay_out(row: &Row, flow: Flow) -> Vec<Line> {
    let gutter = cut(&plain(&row.gutter, flow.width), flow.width);
    let free = flow.width - columns(&gutter);
    let aside = cut(&plain(&row.aside, free), free.saturating_sub(spans_width(&row.body).min(free / 3) + 1));
    let room = free - columns(&aside) - usize::from(!aside.is_empty());
    let wraps = flow.wrap || row.wraps;
    let most = if wraps { room * MOST_WRAPPED_LINES } else { flow.left + room };

    let (marks, mark) = flow.marked.map_or_else(Default::default, |(query, style)| {
        (query.ranges(&row.text()).take(most).collect::<Vec<_>>(), style)
    });
    let body = glyphs(&row.body, most, &marks, mark);
    let parts = if wraps { wrapped(&body, room) } else { vec![cut(&body[fitting(&body, flow.left)..], room)] };
    let lines = parts.into_iter().enumerate().map(|(index, part)| {
        let mut glyphs: Vec<_> = if index == 0 { gutter.clone() } else { blanks(columns(&gutter)).collect() };
        glyphs.extend(part);
        if index == 0 && !aside.is_empty() {
            let gap = flow.width.saturating_sub(columns(&glyphs) + columns(&aside));
            glyphs.extend(blanks(gap).chain(aside.iter().cloned()));
        }
        Line { glyphs, fill: row.style }
    });
    lines.chain(row.below.iter().flat_map(|row| lay_out(row, flow))).collect()
}

pub fn lay_out_all(rows: &[Row], width: usize) -> Vec<Line> {
    rows.iter().flat_map(|row| lay_out(row, Flow { width, ..Flow::default() })).collect()
}

impl Line {
    /// Puts the cursor's style over the line. What has a background of its own, such as a match, keeps its looks.
    pub fn select(&mut self, cursor: Style) {
        self.fill = self.fill.patch(cursor);
        for glyph in self.glyphs.iter_mut().filter(|glyph| glyph.style.bg.is_none()) {
            glyph.style = glyph.style.patch(cursor);
        }
    }

    /// Paints on the first line of `area`.
    pub fn paint(&self, buffer: &mut Buffer, area: Rect) {
        let area = Rect { height: area.height.min(1), ..area }.intersection(buffer.area);
        if area.is_empty() {
            return;
        }
        buffer.set_style(area, self.fill);
        let mut x = area.x;
        for glyph in &self.glyphs[..fitting(&self.glyphs, area.width.into())] {
            // The cells that a wide glyph covers keep the line's background.
            for covered in 1..glyph.width as u16 {
                buffer[(x + covered, area.y)].set_symbol(" ");
            }
            buffer[(x, area.y)].set_symbol(&glyph.text).set_style(glyph.style);
            x += glyph.width as u16;
        }
    }
}

pub fn paint_lines(buffer: &mut Buffer, area: Rect, lines: &[Line]) {
    lines.iter().zip(area.rows()).for_each(|(line, area)| line.paint(buffer, area));
}

/// Paints spans from the left of `area`, and returns the part of it that they cover.
pub fn paint_spans(buffer: &mut Buffer, area: Rect, spans: &[Span]) -> Rect {
    let glyphs = cut(&plain(spans, area.width.into()), area.width.into());
    let covered = Rect { width: columns(&glyphs) as u16, height: area.height.min(1), ..area };
    Line { glyphs, fill: Style::new() }.paint(buffer, covered);
    covered
}

/// Like [`paint_spans`], flush with the right of `area`.
pub fn paint_spans_right(buffer: &mut Buffer, area: Rect, spans: &[Span]) -> Rect {
    let width = spans_width(spans).min(area.width.into()) as u16;
    paint_spans(buffer, Rect { x: area.right() - width, width, ..area }, spans)
}

/// What is left of `area` to the right of `taken`.
pub fn after(area: Rect, taken: Rect) -> Rect {
    let x = taken.right().clamp(area.x, area.right());
    Rect { x, width: area.right() - x, ..area }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(row: &Row, flow: Flow) -> Vec<String> {
        lay_out(row, flow).iter().map(|line| line.glyphs.iter().map(|glyph| glyph.text.as_str()).collect()).collect()
    }

    #[test]
    fn the_body_scrolls_wraps_and_gives_way_while_the_gutter_stays() {
        let none = Style::new();
        let row = Row::of("  one two three", none).gutter("g ", none);
        let flow = Flow { width: 12, ..Flow::default() };
        assert_eq!(shown(&row, flow), ["g   one two…"]);
        assert_eq!(shown(&row, Flow { left: 6, ..flow }), ["g two three"]);
        assert_eq!(shown(&row, Flow { wrap: true, ..flow }), ["g   one two ", "    three"]);
        assert_eq!(shown(&row.aside("~1", none), flow), ["g   one … ~1"]);
    }

    #[test]
    fn controls_are_escaped_and_wide_characters_take_two_columns() {
        let flow = Flow { width: 12, ..Flow::default() };
        assert_eq!(shown(&Row::of("\u{1b}[2J", Style::new()), flow), [r"\u{1b}[2J"]);
        assert_eq!(shown(&Row::of("日本語日本語日本語", Style::new()), flow), ["日本語日本…"]);
    }

    #[test]
    fn a_secret_is_masked_across_spans() {
        let redactor = Redactor::default();
        redactor.learn_value("Old-t0ken-Zx77");
        REDACTOR.set(Some(Arc::new(redactor)));
        let spans = [Span::raw("is Old"), Span::raw("-t0ken-Zx77")];
        let shown: String = redacted_spans(&spans, 80).iter().map(|span| &*span.content).collect();
        assert_eq!(shown, format!("is {}", crate::secrets::MASK));
    }
}
