//! Where to begin in a repository that is new to the user.

mod summary;

use ratatui::style::Style;
use rustc_hash::FxHashSet;
use summary::{Item, Lead, Summary, Topic};

use super::{Among, pieces};
use crate::trace::Place;
use crate::tui::background::Waker;
use crate::tui::keys::Action;
use crate::tui::names::fit_among;
use crate::tui::pane::{Context, Cursor, Pane, PaneId, Request, Selection};
use crate::tui::row::{Row, fit, pad, width as text_width};
use crate::tui::search::Query;
use crate::tui::snapshot::{Inquiry, News};

/// A longer list is folded after this many rows.
const FIRST_ROWS: usize = 5;
const WIDEST_NAME: usize = 64;

/// Each but the first holds the index of its section.
#[derive(Clone, Copy, PartialEq)]
enum Line {
    Blank,
    Title(usize),
    Item(usize, usize),
    More(usize),
}

pub struct OverviewPane {
    cursor: Cursor,
    inquiry: Inquiry<(), Summary>,
    summary: Option<Summary>,
    unfolded: FxHashSet<Topic>,
    lines: Vec<Line>,
    name_width: usize,
}

impl OverviewPane {
    pub fn new(waker: &Waker) -> Self {
        Self {
            cursor: Cursor::default(),
            inquiry: Inquiry::new(Summary::of, waker),
            summary: None,
            unfolded: FxHashSet::default(),
            lines: Vec::new(),
            name_width: 0,
        }
    }

    pub fn is_busy(&self) -> bool {
        self.inquiry.is_busy()
    }

    /// What a matrix of the cursor's row compares.
    pub fn among(&self) -> Option<Among> {
        Some(match &self.current()?.lead {
            Lead::Target(target) => Among::SiblingsOf(target.clone()),
            Lead::Folder(folder) => Among::Folder(folder.clone()),
        })
    }

    fn sections(&self) -> &[(Topic, Vec<Item>)] {
        self.summary.as_ref().map_or(&[], |summary| &summary.sections)
    }

    fn item(&self, row: usize) -> Option<&Item> {
        let Line::Item(section, index) = self.lines.get(row)? else { return None };
        self.sections().get(*section)?.1.get(*index)
    }

    fn current(&self) -> Option<&Item> {
        self.item(self.cursor.row)
    }

    /// Makes a change, and keeps the cursor on its item unless that is the first.
    fn relist(&mut self, change: impl FnOnce(&mut Self)) {
        let kept = self.current().filter(|_| self.cursor.row > 1).map(|item| (item.name.clone(), item.lead.clone()));
        change(self);
        let mut lines = Vec::new();
        for (section, (topic, items)) in self.sections().iter().enumerate() {
            let is_whole = self.unfolded.contains(topic) || items.len() <= FIRST_ROWS + 1;
            lines.extend((section > 0).then_some(Line::Blank));
            lines.push(Line::Title(section));
            lines.extend((0..if is_whole { items.len() } else { FIRST_ROWS }).map(|index| Line::Item(section, index)));
            lines.extend((!is_whole).then_some(Line::More(section)));
        }
        self.lines = lines;
        let rows = 0..self.lines.len();
        self.name_width =
            rows.clone().filter_map(|row| self.item(row)).map(|item| text_width(&item.name)).max().unwrap_or(0);
        let is_kept = |item: &Item| kept.as_ref().is_some_and(|(name, lead)| item.name == *name && item.lead == *lead);
        let found = rows.clone().find(|row| self.item(*row).is_some_and(is_kept));
        let near = || rows.skip(self.cursor.row).find(|row| self.selectable(*row));
        self.cursor.row = found.or_else(near).unwrap_or(1);
    }
}

fn title(topic: Topic, size: usize, cx: Context) -> Row {
    let theme = cx.theme;
    let key = |action| cx.keys.symbol(action);
    let (name, style, remark) = match topic {
        Topic::Entries => ("Entries", theme.accent, "what the clusters start from".into()),
        Topic::Environments => ("Environments", theme.accent, format!("{} compares them", key(Action::Open))),
        Topic::Others => ("Deployed on their own", theme.accent, "the largest first".into()),
        Topic::Broken => ("Broken", theme.error, format!("{} goes to the error", key(Action::Edit))),
        Topic::Downloads => ("Not downloaded", theme.warning, format!("{} fetches them all", key(Action::Fetch))),
        Topic::Commands => ("Not allowed to run", theme.warning, format!("{} on a target asks", key(Action::Allow))),
        Topic::Settings => ("Known only to a cluster", theme.warning, "the settings can say".into()),
    };
    Row::of(format!("{name} ({size})"), theme.strong.patch(style)).with(format!("  {remark}"), theme.muted)
}

impl Pane for OverviewPane {
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn refresh(&mut self, cx: Context) {
        if let News::Answer(summary) = self.inquiry.poll(&(), cx) {
            self.relist(|pane| pane.summary = Some(summary));
        }
    }

    fn row_count(&self) -> usize {
        self.lines.len()
    }

    fn row(&self, index: usize, width: usize, cx: Context) -> Row {
        let sections = self.sections();
        let item = match self.lines[index] {
            Line::Blank => return Row::default(),
            Line::Title(section) => return title(sections[section].0, sections[section].1.len(), cx),
            Line::More(section) => {
                return Row::of(format!("  ▸ {} more", sections[section].1.len() - FIRST_ROWS), cx.theme.muted);
            }
            Line::Item(section, index) => &sections[section].1[index],
        };
        let room = self.name_width.min(width / 2).min(WIDEST_NAME);
        let around = [index.wrapping_sub(1), index + 1];
        let neighbours: Vec<_> = around.iter().filter_map(|row| self.item(*row)).map(|own| own.name.as_str()).collect();
        let is_current = index == self.cursor.row;
        let note = Row { wraps: is_current, ..Row::of(fit(&item.note, 3 * width), cx.theme.muted) };
        if is_current && text_width(&item.name) > room {
            let below = vec![note.gutter(pad("", room + 4), Style::new())];
            return Row { below, ..Row::prose(item.name.as_str(), Style::new()).gutter("  ", Style::new()) };
        }
        note.gutter(pad(&format!("  {}", fit_among(&item.name, &neighbours, room)), room + 4), Style::new())
    }

    fn selectable(&self, index: usize) -> bool {
        matches!(self.lines.get(index), Some(Line::Item(..) | Line::More(_)))
    }

    fn matches(&self, index: usize, query: &Query, _: Context) -> bool {
        self.item(index).is_some_and(|item| query.is_in(&item.name) || query.is_in(&item.note))
    }

    fn uncover(&mut self, query: &Query) {
        let hides_match = |items: &[Item]| items.iter().skip(FIRST_ROWS).any(|item| query.is_in(&item.name));
        let topics: Vec<_> =
            self.sections().iter().filter(|(_, items)| hides_match(items)).map(|(own, _)| *own).collect();
        self.relist(|pane| pane.unfolded.extend(topics));
    }

    fn heading(&self, _: usize, cx: Context) -> Vec<Row> {
        let Some(summary) = &self.summary else { return pieces::note("looking for targets…", cx) };
        let more = if summary.is_complete { "" } else { " so far" };
        vec![Row::prose(summary.headline.as_str(), Style::new()).with(more, cx.theme.warning), Row::default()]
    }

    fn offers(&self, cx: Context) -> Vec<Action> {
        let mut offers = vec![Action::Open, Action::ShowOverlays, Action::Find, Action::ShowMatrix];
        offers.extend(self.place(cx).map(|_| Action::Edit));
        offers
    }

    fn act(&mut self, action: Action, _: Context) -> Option<Request> {
        if !matches!(action, Action::Open | Action::Right) {
            return None;
        }
        if let Line::More(section) = *self.lines.get(self.cursor.row)? {
            let topic = self.sections()[section].0;
            self.relist(|pane| _ = pane.unfolded.insert(topic));
            return None;
        }
        Some(match &self.current()?.lead {
            Lead::Target(target) => {
                Request::Go(Selection { target: Some(target.clone()), ..Selection::default() }, PaneId::Overlays)
            }
            Lead::Folder(folder) => Request::Compare(Among::Folder(folder.clone())),
        })
    }

    fn place(&self, _: Context) -> Option<Place> {
        self.current()?.place
    }

    fn value(&self, _: Context) -> Option<String> {
        Some(self.current()?.name.clone())
    }
}
