//! A list that narrows as you type: a pane's choice, or the finder.

use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::Span;

use super::finder::{Fuzzy, Hit, Kind, Repository, Search};
use crate::trace::{Place, count};
use crate::tui::background::{Background, Waker};
use crate::tui::pane::{Answer, Choice, Context, Cursor, Pane, PaneId, Selection};
use crate::tui::panes::pieces;
use crate::tui::row::{Row, fit_end, pad, width as text_width};

pub enum Pick {
    Answer(PaneId, Answer),
    Go(Selection, PaneId),
    File(Place),
}

enum Source {
    /// With the options that match; `None` stands for what is typed.
    Choice { asker: PaneId, choice: Choice, matching: Vec<Option<usize>> },
    Finder {
        only: Option<Kind>,
        hits: Vec<Hit>,
        names: Background<Vec<Hit>>,
        contents: Background<Vec<Hit>>,
        /// With the count of renders at which it was taken.
        repository: Option<(u64, Arc<Repository>)>,
    },
}

pub struct Picker {
    pub typed: String,
    /// Enter was pressed before the list had caught up with the typing.
    pub is_accepted: bool,
    cursor: Cursor,
    source: Source,
    listed_for: Option<String>,
}

impl Picker {
    fn new(source: Source) -> Box<Self> {
        Box::new(Self { typed: String::new(), is_accepted: false, cursor: Cursor::default(), source, listed_for: None })
    }

    pub fn of_choice(asker: PaneId, choice: Choice) -> Box<Self> {
        Self::new(Source::Choice { asker, choice, matching: Vec::new() })
    }

    pub fn finder(waker: &Waker) -> Box<Self> {
        let names = Background::new(waker);
        let contents = Background::new(waker);
        Self::new(Source::Finder { only: None, hits: Vec::new(), names, contents, repository: None })
    }

    pub fn is_finder(&self) -> bool {
        matches!(self.source, Source::Finder { .. })
    }

    pub fn is_busy(&self) -> bool {
        matches!(&self.source, Source::Finder { names, contents, .. } if names.is_busy() || contents.is_busy())
    }

    /// Whether the cursor's row will stay what it is. Contents are listed after the names that match closely.
    pub fn is_settled(&self) -> bool {
        let Source::Finder { names, hits, .. } = &self.source else { return true };
        !self.is_busy() || (!names.is_busy() && hits.get(self.cursor.row).is_some_and(|hit| !hit.is_loose()))
    }

    /// Narrows the finder to the next kind of thing, and after the last to all again.
    pub fn next_kind(&mut self) {
        if let Source::Finder { only, .. } = &mut self.source {
            *only = Kind::ALL.get(only.map_or(0, |kind| kind as usize + 1)).copied();
            self.listed_for = None;
        }
    }

    pub fn pick(&self) -> Option<Pick> {
        Some(match &self.source {
            Source::Choice { asker, matching, .. } => {
                let answer =
                    matching.get(self.cursor.row)?.map_or(Answer::Typed(self.typed.trim().into()), Answer::Option);
                Pick::Answer(*asker, answer)
            }
            Source::Finder { hits, .. } => {
                let hit = hits.get(self.cursor.row)?;
                if let Some(place) = hit.file {
                    return Some(Pick::File(place));
                }
                Pick::Go(hit.selection.clone(), if hit.kind == Kind::Target { PaneId::Objects } else { PaneId::Yaml })
            }
        })
    }
}

/// Options that hold the text come first, then the text itself, then looser matches.
fn matching(choice: &Choice, typed: &str) -> Vec<Option<usize>> {
    let mut fuzzy = Fuzzy::new(typed);
    let scored = choice.options.iter().enumerate().filter_map(|(index, (text, _))| Some((fuzzy.rank(text)?, index)));
    let mut scored: Vec<_> = scored.collect();
    if !typed.is_empty() {
        scored.sort_unstable();
    }
    let mut rows: Vec<_> = scored.iter().map(|(_, index)| Some(*index)).collect();
    if choice.typed.is_some() && !typed.is_empty() && choice.options.iter().all(|(text, _)| text != typed) {
        rows.insert(scored.partition_point(|(rank, _)| !rank.is_loose), None);
    }
    rows
}

impl Pane for Picker {
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn refresh(&mut self, cx: Context) {
        let typed = self.typed.trim().to_owned();
        let is_new = self.listed_for.replace(typed.clone()).as_ref() != Some(&typed);
        if is_new {
            self.cursor = Cursor::default();
        }
        match &mut self.source {
            Source::Choice { choice, matching: rows, .. } if is_new => *rows = matching(choice, &typed),
            Source::Choice { .. } => {}
            Source::Finder { only, hits, names, contents, repository } => {
                let is_due = is_new || cx.workspace.status().is_idle();
                repository.take_if(|(renders, _)| is_due && *renders != cx.selected.renders);
                if is_new || repository.is_none() {
                    let (_, repository) =
                        repository.get_or_insert_with(|| (cx.selected.renders, Repository::of(cx).into()));
                    let search = Search { repository: repository.clone(), text: typed, only: *only };
                    let same_search = search.clone();
                    names.start(move |cancel| search.names(cancel));
                    contents.start(move |cancel| same_search.contents(cancel));
                }
                *hits = names.take().unwrap_or(std::mem::take(hits));
                if !names.is_busy() {
                    hits.extend(contents.take().unwrap_or_default());
                    hits.sort_by_key(|hit| (hit.is_loose(), hit.kind));
                }
            }
        }
    }

    fn row_count(&self) -> usize {
        match &self.source {
            Source::Choice { matching, .. } => matching.len(),
            Source::Finder { hits, .. } => hits.len(),
        }
    }

    fn row(&self, index: usize, width: usize, cx: Context) -> Row {
        let theme = cx.theme;
        let hit = match &self.source {
            Source::Finder { hits, .. } => &hits[index],
            Source::Choice { choice, matching, .. } => {
                let (text, note) = match matching[index] {
                    Some(option) => (choice.options[option].0.as_str(), choice.options[option].1.as_str()),
                    None => (self.typed.trim(), choice.typed.unwrap_or_default()),
                };
                let text = fit_end(text, width.saturating_sub(text_width(note) + 1).max(width / 2));
                return Row::of(text, Style::new()).aside(note, theme.muted);
            }
        };
        let room = width.saturating_sub(8);
        let row = Row::default().gutter(pad(hit.kind.name(), 8), theme.muted);
        let object = hit.selection.object.as_ref().map(|id| id.label().to_string()).unwrap_or_default();
        let target = fit_end(&hit.target, room.saturating_sub(text_width(&object) + 2).max(room / 3));
        match hit.kind {
            Kind::Target => {
                let left = room.saturating_sub(text_width(&hit.target) + 2);
                let note = if left > 12 { fit_end(&hit.value, left) } else { String::new() };
                row.with(fit_end(&hit.target, room), theme.strong).aside(note, theme.muted)
            }
            Kind::File => row.with(fit_end(&hit.target, room), theme.place),
            Kind::Object => row.with(object, theme.kind).aside(target, theme.place),
            Kind::Field | Kind::Value => {
                let field = fit_end(
                    &hit.selection.field.to_string(),
                    room.saturating_sub(text_width(&hit.value) + 1).max(room / 3),
                );
                let below =
                    vec![Row::of(object, theme.kind).gutter(pad("", 8), Style::new()).aside(target, theme.place)];
                Row { below, ..row.with(field, theme.yaml_key).with(format!(" {}", hit.value), theme.yaml_string) }
            }
        }
    }

    fn title(&self, _: Context) -> Vec<Span<'static>> {
        vec![Span::raw(match &self.source {
            Source::Choice { choice, .. } => choice.title.clone(),
            Source::Finder { only: Some(kind), .. } => format!("Find: {}s only", kind.name()),
            Source::Finder { .. } => "Find a target, an object, a file, a field or a value".into(),
        })]
    }

    fn heading(&self, _: usize, cx: Context) -> Vec<Row> {
        let unsearched = if self.is_finder() && !self.typed.is_empty() { cx.workspace.failures().len() } else { 0 };
        match self.row_count() {
            0 if self.is_busy() => pieces::note("looking…", cx),
            _ if self.is_finder() && !cx.workspace.status().is_idle() => {
                pieces::note("still rendering: more may come", cx)
            }
            _ if unsearched > 0 => {
                let found = if self.row_count() == 0 { "nothing matches, but " } else { "" };
                pieces::note(format!("{found}{} did not render", count(unsearched, "target")), cx)
            }
            0 if !self.typed.is_empty() => pieces::note("nothing matches", cx),
            0 => pieces::note("There is nothing to suggest: type what you have in mind.", cx),
            _ => Vec::new(),
        }
    }
}
