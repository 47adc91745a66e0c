//! One row of a pane, and fitting text to columns. Text is escaped when it is painted, so rows may hold anything.

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::trace::{Place, escape_controls};

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// Stays put when the body scrolls sideways, and is left blank beside its wrapped lines.
    pub gutter: Vec<Span<'static>>,
    pub body: Vec<Span<'static>>,
    /// At the right edge. The body is cut short to make room for it.
    pub aside: Vec<Span<'static>>,
    /// Fills the whole width.
    pub style: Style,
    /// Prose, which always wraps.
    pub wraps: bool,
    /// More lines of the same row.
    pub below: Vec<Row>,
}

impl Row {
    pub fn of(text: impl Into<String>, style: Style) -> Self {
        Self::default().with(text, style)
    }

    pub fn prose(text: impl Into<String>, style: Style) -> Self {
        Self { wraps: true, ..Self::of(text, style) }
    }

    pub fn with(mut self, text: impl Into<String>, style: Style) -> Self {
        self.body.push(Span::styled(text.into(), style));
        self
    }

    pub fn gutter(mut self, text: impl Into<String>, style: Style) -> Self {
        self.gutter.push(Span::styled(text.into(), style));
        self
    }

    pub fn aside(mut self, text: impl Into<String>, style: Style) -> Self {
        self.aside.push(Span::styled(text.into(), style));
        self
    }

    pub fn spans(mut self, spans: impl IntoIterator<Item = Span<'static>>) -> Self {
        self.body.extend(spans);
        self
    }

    /// The body, without styles.
    pub fn text(&self) -> String {
        self.body.iter().map(|span| span.content.as_ref()).collect()
    }
}

/// The columns that text takes once it is escaped.
pub fn width(text: &str) -> usize {
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) { text.len() } else { escape_controls(text).width() }
}

pub fn spans_width(spans: &[Span]) -> usize {
    spans.iter().map(|span| width(&span.content)).sum()
}

fn fitting<'a>(graphemes: impl Iterator<Item = &'a str>, room: usize) -> usize {
    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += width(grapheme);
        used <= room
    };
    graphemes.take_while(fits).map(str::len).sum()
}

/// At most `room` columns, with `…` for what is cut from the end.
pub fn fit(text: &str, room: usize) -> String {
    let all_fits = fitting(text.graphemes(true), room) == text.len();
    match room.checked_sub(1) {
        _ if all_fits => text.to_owned(),
        Some(room) => format!("{}…", &text[..fitting(text.graphemes(true), room)]),
        None => String::new(),
    }
}

/// At most `room` columns, with `…` for what is cut from the start: for paths, whose ends say most.
pub fn fit_end(text: &str, room: usize) -> String {
    match room.checked_sub(1) {
        _ if width(text) <= room => text.to_owned(),
        Some(room) => format!("…{}", &text[text.len() - fitting(text.graphemes(true).rev(), room)..]),
        None => String::new(),
    }
}

/// At most `room` columns, cut in the middle: for names, which often share a long start.
pub fn fit_middle(text: &str, room: usize) -> String {
    if width(text) <= room {
        return text.to_owned();
    }
    let head = &text[..fitting(text.graphemes(true), room.saturating_sub(1) / 2)];
    head.to_owned() + &fit_end(&text[head.len()..], room - width(head))
}

/// Exactly `room` columns.
pub fn pad(text: &str, room: usize) -> String {
    let text = fit(text, room);
    let blank = " ".repeat(room.saturating_sub(width(&text)));
    text + &blank
}

/// `file:line`, in at most `room` columns.
pub fn place_text(place: Place, room: usize) -> String {
    fit_end(&Place { column: 0, ..place }.to_string(), room)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fitting_counts_columns_and_never_splits_a_character() {
        assert_eq!(fit("日本語です", 6), "日本…");
        assert_eq!(pad("日本語です", 6), "日本… ");
        assert_eq!(fit_middle("webhook-kubeflow-admin", 12), "webho…-admin");
        assert_eq!(fit_end("base/web.yaml", 9), "…web.yaml");
        assert_eq!((fit("ab", 2), fit("ab", 0)), ("ab".into(), String::new()));
        assert_eq!(width("a\u{1b}"), r"a\u{1b}".len());
    }
}
