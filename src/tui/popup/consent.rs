//! Asking before a repository's command runs.

use ratatui::style::Style;
use ratatui::text::Span;

use crate::tui::pane::{Context, Cursor, Pane};
use crate::tui::row::{Row, fit};

/// A long command is split into rows of this many characters, so that all of it can be scrolled to.
const ROW_LENGTH: usize = 200;

pub struct Consent {
    pub command: String,
    parts: Vec<String>,
    cursor: Cursor,
}

impl Consent {
    pub fn new(command: &str) -> Self {
        let parts = command.chars().collect::<Vec<_>>().chunks(ROW_LENGTH).map(String::from_iter).collect();
        Self { command: command.to_owned(), parts, cursor: Cursor::default() }
    }
}

impl Pane for Consent {
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn row_count(&self) -> usize {
        self.parts.len()
    }

    fn row(&self, index: usize, _: usize, cx: Context) -> Row {
        Row::prose(self.parts[index].as_str(), cx.theme.strong)
    }

    fn title(&self, _: Context) -> Vec<Span<'static>> {
        vec![Span::raw("Allow this?")]
    }

    fn heading(&self, _: usize, cx: Context) -> Vec<Row> {
        let target = cx.selection.target.as_ref().map(ToString::to_string).unwrap_or_default();
        vec![
            Row::prose(format!("To render {}, the repository asks for:", fit(&target, 80)), Style::new()),
            Row::default(),
        ]
    }

    fn detail(&self, _: usize, cx: Context) -> Vec<Row> {
        let warning = "It runs with all your rights. A yes is remembered for this exact line in this repository.";
        vec![Row::prose(warning, cx.theme.warning)]
    }
}
