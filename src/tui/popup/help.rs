//! The key table, as it is mapped now. Enter does the row's action.

use ratatui::style::Style;
use ratatui::text::Span;

use crate::tui::keys::{Action, BINDINGS, Binding};
use crate::tui::pane::{Context, Cursor, Pane, PaneId};
use crate::tui::row::{Row, pad};

enum Line {
    Blank,
    Group(&'static str),
    Binding(&'static Binding),
}

pub struct Help {
    cursor: Cursor,
    lines: Vec<Line>,
}

impl Help {
    /// What is special to `focus` comes first.
    pub fn new(focus: PaneId, offered: &[Action]) -> Self {
        let mut lines = vec![Line::Group(focus.name())];
        lines.extend(offered.iter().map(|action| Line::Binding(action.binding())));
        for group in BINDINGS.chunk_by(|a, b| a.group == b.group) {
            lines.extend([Line::Blank, Line::Group(group[0].group)].into_iter().chain(group.iter().map(Line::Binding)));
        }
        let row = lines.iter().position(|line| matches!(line, Line::Binding(_))).unwrap_or(0);
        Self { cursor: Cursor { row, ..Cursor::default() }, lines }
    }

    pub fn chosen(&self) -> Option<Action> {
        if let Line::Binding(binding) = self.lines.get(self.cursor.row)? { Some(binding.action) } else { None }
    }
}

impl Pane for Help {
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn row_count(&self) -> usize {
        self.lines.len()
    }

    fn row(&self, index: usize, width: usize, cx: Context) -> Row {
        let binding = match self.lines[index] {
            Line::Blank => return Row::default(),
            Line::Group(name) => return Row::of(name, cx.theme.strong),
            Line::Binding(binding) => binding,
        };
        let keys: Vec<_> = cx.keys.keys(binding.action).iter().map(|key| key.symbol()).collect();
        let row = Row::of(binding.help, Style::new())
            .gutter(pad(&format!("  {}", keys.join(" ")), 20) + " ", cx.theme.accent);
        let panes: Vec<_> = binding.panes.iter().map(|pane| pane.name()).collect();
        let panes = panes.join(" ");
        if binding.help.len() + panes.len() + 22 <= width { row.aside(panes, cx.theme.muted) } else { row }
    }

    fn selectable(&self, index: usize) -> bool {
        matches!(self.lines[index], Line::Binding(_))
    }

    fn title(&self, _: Context) -> Vec<Span<'static>> {
        vec![Span::raw("Keys")]
    }
}
