//! Setting or promoting a value: the question, the places that the edit could go to, and its preview.

mod offer;

use crossterm::event::KeyCode;
use offer::{Aim, Line, offers};
pub use offer::{Offer, Spot};
use ratatui::style::Style;
use ratatui::text::Span;

use super::type_into;
use crate::explain::across::counterpart_of;
use crate::explain::short_field;
use crate::render::Target;
use crate::secrets;
use crate::trace::{Problem, Result};
use crate::tui::background::{Background, Waker};
use crate::tui::keys::{Action, Key};
use crate::tui::pane::{Context, Cursor, Pane};
use crate::tui::panes::pieces;
use crate::tui::row::{Row, fit, fit_end, fit_middle, place_text, width as text_width};
use crate::tui::snapshot::Snapshot;
use crate::workspace::at_leisure;
use crate::yaml::{Node, inline};

/// A list keeps this many rows in sight above its cursor, so a preview's unseen cursor is that far below its top.
const CURSOR_BELOW_TOP: usize = 2;

enum Stage {
    Asking,
    /// A proof needs the current render of every target.
    AwaitingRenders(Aim),
    Proving,
    Refused(Problem),
    /// With the index of the chosen one.
    Offering(Vec<Offer>, usize),
}

enum Question {
    Value {
        spot: Spot,
        typed: String,
        is_hidden: bool,
    },
    /// Each with what it has now.
    Destination {
        spot: Spot,
        targets: Vec<(Target, String)>,
    },
    Undo,
}

pub struct Change {
    question: Question,
    stage: Stage,
    cursor: Cursor,
    proving: Background<Result<Vec<Offer>>>,
}

/// What a key means to the explorer.
pub enum Reply {
    Taken,
    /// It may move the cursor.
    Unused,
    Close,
    Write(Offer),
    Undo(Offer),
}

impl Change {
    fn new(question: Question, stage: Stage, waker: &Waker) -> Box<Self> {
        Box::new(Self { question, stage, cursor: Cursor::default(), proving: Background::new(waker) })
    }

    /// Or why the field takes no typed value.
    pub fn set(spot: Spot, reveal: bool, waker: &Waker) -> Result<Box<Self>, &'static str> {
        let root = spot.object.root();
        let now = spot.field.find(root);
        if spot.field.0.is_empty() || now.is_some_and(|value| !value.is_leaf()) {
            return Err("put the cursor on a single value to set it");
        }
        let text = now.map_or("", Node::text);
        let is_masked = |value: &Node| secrets::mask_field(root, &spot.field, value).text() != text;
        let is_hidden = !reveal && (secrets::is_secret_field(root, &spot.field) || now.is_some_and(is_masked));
        if text.contains('\n') && !is_hidden {
            return Err("this text has several lines, so it is one for your editor");
        }
        let typed = if is_hidden { String::new() } else { text.to_owned() };
        Ok(Self::new(Question::Value { spot, typed, is_hidden }, Stage::Asking, waker))
    }

    /// `None` if no other of `targets` has the object.
    pub fn promote(spot: Spot, targets: Vec<Target>, cx: Context, waker: &Waker) -> Option<Box<Self>> {
        let describe = |target: Target| {
            let state = cx.workspace.state(&target);
            let root = counterpart_of(&spot.object, &state.output()?.objects)?.root();
            let has = match (spot.field.find(root), spot.field.find(spot.object.root())) {
                (Some(own), Some(model)) if own.same_value(model) => "has the same".into(),
                (Some(own), _) if !own.is_leaf() => "differs".into(),
                (Some(own), _) if cx.reveal => format!("has {}", inline(own)),
                (Some(own), _) => format!("has {}", inline(&secrets::mask_field(root, &spot.field, own))),
                (None, _) => "lacks it".into(),
            };
            Some((target, fit(&has, 200)))
        };
        let targets: Vec<_> = targets.into_iter().filter(|own| *own != spot.target).filter_map(describe).collect();
        (!targets.is_empty()).then(|| Self::new(Question::Destination { spot, targets }, Stage::Asking, waker))
    }

    pub fn undo(written: &Offer, reveal: bool, waker: &Waker) -> Box<Self> {
        Self::new(Question::Undo, Stage::Offering(vec![written.reversed(reveal)], 0), waker)
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.stage, Stage::AwaitingRenders(_) | Stage::Proving)
    }

    /// The text that keys and pastes go to.
    pub fn text_field(&mut self) -> Option<&mut String> {
        match (&mut self.question, &self.stage) {
            (Question::Value { typed, .. }, Stage::Asking | Stage::Refused(_)) => Some(typed),
            _ => None,
        }
    }

    /// The typed value, as it may show.
    pub fn shown_text(&self) -> Option<String> {
        let Question::Value { typed, is_hidden, .. } = &self.question else { return None };
        Some(if *is_hidden { "•".repeat(typed.chars().count()) } else { typed.clone() })
    }

    /// The keys that work now, for the footer.
    pub fn hints(&self) -> &'static [(&'static str, &'static str)] {
        match (&self.stage, &self.question) {
            (Stage::Offering(..), Question::Undo) => &[("y", "take it back"), ("esc", "keep it")],
            (Stage::Offering(offers, _), _) if offers.len() > 1 => {
                &[("y", "write it"), ("↑↓", "where"), ("pagedown", "scroll"), ("esc", "back")]
            }
            (Stage::Offering(..), _) => &[("y", "write it"), ("↑↓", "scroll"), ("esc", "back")],
            (Stage::Asking | Stage::Refused(_), Question::Value { .. }) => {
                &[("enter", "preview"), ("ctrl-u", "clear"), ("esc", "cancel")]
            }
            (Stage::Asking, _) => &[("↑↓", "move"), ("enter", "preview"), ("esc", "cancel")],
            _ => &[("esc", "back")],
        }
    }

    /// Only a y writes: Enter is too easily pressed twice.
    pub fn press(&mut self, key: Key, action: Option<Action>, page: usize) -> Reply {
        if key.code == KeyCode::Esc {
            if matches!(self.stage, Stage::Asking)
                || matches!(self.question, Question::Undo)
                || self.text_field().is_some()
            {
                return Reply::Close;
            }
            self.proving.stop();
            self.enter(Stage::Asking);
        } else if let Some(typed) = self.text_field() {
            if key.code == KeyCode::Enter {
                let aim = Aim::Set(typed.clone());
                self.enter(Stage::AwaitingRenders(aim));
            } else if type_into(typed, key) {
                self.enter(Stage::Asking);
            }
        } else if let (Stage::Asking, Question::Destination { targets, .. }) = (&self.stage, &self.question) {
            if key.code != KeyCode::Enter {
                return Reply::Unused;
            }
            let aim = Aim::PromoteTo(targets[self.cursor.row.min(targets.len() - 1)].0.clone());
            self.enter(Stage::AwaitingRenders(aim));
        } else if let Some(offer) = self.chosen().filter(|_| key.typed() == Some('y')).cloned() {
            return if matches!(self.question, Question::Undo) { Reply::Undo(offer) } else { Reply::Write(offer) };
        } else if let Some(action) = action {
            self.browse(action, page.max(2) as isize);
        }
        Reply::Taken
    }

    fn browse(&mut self, action: Action, page: isize) {
        let Stage::Offering(offers, chosen) = &mut self.stage else { return };
        let rows = match action {
            Action::Up | Action::Down | Action::NextPane if offers.len() > 1 => {
                *chosen = (*chosen + if action == Action::Up { offers.len() - 1 } else { 1 }) % offers.len();
                self.cursor = Cursor::default();
                return;
            }
            Action::Up => -1,
            Action::Down => 1,
            Action::PageUp | Action::HalfPageUp => 1 - page,
            Action::PageDown | Action::HalfPageDown => page - 1,
            _ => return,
        };
        self.cursor.top = self.cursor.top.saturating_add_signed(rows);
        self.cursor.row = self.cursor.top + CURSOR_BELOW_TOP;
    }

    fn enter(&mut self, stage: Stage) {
        self.stage = stage;
        self.cursor = Cursor::default();
    }

    fn chosen(&self) -> Option<&Offer> {
        if let Stage::Offering(offers, chosen) = &self.stage { offers.get(*chosen) } else { None }
    }

    fn spot(&self) -> Option<&Spot> {
        match &self.question {
            Question::Value { spot, .. } | Question::Destination { spot, .. } => Some(spot),
            Question::Undo => None,
        }
    }

    fn prompt(&self, width: usize, cx: Context) -> Vec<Row> {
        let Some(spot) = self.spot() else { return Vec::new() };
        let theme = cx.theme;
        let Question::Value { .. } = self.question else {
            return vec![Row::prose(format!("From {} to:", spot.target), theme.muted)];
        };
        let place = spot.field.find(spot.object.root()).and_then(|value| value.at);
        let mut rows = vec![
            Row::of("in ", theme.muted).with(fit_end(&spot.target.to_string(), width - width.min(3)), theme.strong),
        ];
        rows.extend(place.map(|place| {
            Row::of("now set at ", theme.muted).with(place_text(place, width.saturating_sub(11)), theme.place)
        }));
        if spot.object.kind() == "Secret" && spot.field.to_string().starts_with("data") {
            rows.push(Row::prose("Type it in base64, as it is rendered.", theme.warning));
        }
        rows
    }
}

fn preview_row(line: &Line, width: usize, cx: Context) -> Row {
    let theme = cx.theme;
    match line {
        Line::Blank => Row::default(),
        Line::Title(text) => Row::prose(text.as_str(), theme.accent.patch(theme.strong)),
        Line::File(name) => Row::of(fit_end(name, width), theme.place),
        Line::Patch(sign, text) => {
            let (style, fill) = match sign {
                '+' => (theme.added, theme.added_line),
                '-' => (theme.removed, theme.removed_line),
                _ => (theme.muted, Style::new()),
            };
            Row { style: fill, ..Row::prose(text.as_str(), style).gutter(format!("{sign} "), style) }
        }
        Line::Target(name) => Row::of(fit_end(name, width), theme.strong),
        Line::Field(name, old, new) => {
            let [old, new] = [old, new].map(|value| fit_middle(value, width.saturating_sub(8)));
            let values = |row: Row| {
                row.with(old.as_str(), theme.removed).with(" → ", theme.muted).with(new.as_str(), theme.added)
            };
            let row = Row::of(format!("  {}  ", fit_middle(name, width.saturating_sub(4))), theme.yaml_key);
            if text_width(&row.text()) + text_width(&old) + text_width(&new) + 3 <= width {
                return values(row);
            }
            Row { below: vec![values(Row::prose("    ", Style::new()))], ..row }
        }
        Line::Note(text) => Row::prose(format!("  {text}"), theme.muted),
        Line::Warning(text) => Row::prose(text.as_str(), theme.warning).gutter("! ", theme.warning),
    }
}

impl Pane for Change {
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn refresh(&mut self, cx: Context) {
        if let (Stage::AwaitingRenders(aim), Some(spot)) = (&self.stage, self.spot())
            && cx.workspace.status().is_idle()
        {
            let spot = spot.clone();
            let aim = aim.clone();
            let session = cx.workspace.session().clone();
            let snapshot = Snapshot::take(cx);
            // Only that pool has the stack that a render may need.
            self.proving.start(move |_| at_leisure(|| offers(&spot, &aim, &session, &snapshot)));
            self.stage = Stage::Proving;
        }
        match self.proving.take() {
            Some(Ok(offers)) => self.enter(Stage::Offering(offers, 0)),
            Some(Err(problem)) => self.enter(Stage::Refused(problem)),
            None if matches!(self.stage, Stage::Proving) && !self.proving.is_busy() => self.enter(Stage::Asking),
            None => {}
        }
    }

    fn row_count(&self) -> usize {
        match (&self.stage, &self.question) {
            (Stage::Asking, Question::Destination { targets, .. }) => targets.len(),
            _ => self.chosen().map_or(0, |offer| offer.patch.len() + offer.effect.len()),
        }
    }

    fn row(&self, index: usize, width: usize, cx: Context) -> Row {
        if let Some(offer) = self.chosen() {
            let line = offer.patch.get(index).unwrap_or_else(|| &offer.effect[index - offer.patch.len()]);
            return preview_row(line, width, cx);
        }
        let Question::Destination { targets, .. } = &self.question else { return Row::default() };
        let (target, has) = &targets[index];
        let has = fit_middle(has, width / 2);
        Row::of(fit_end(&target.to_string(), width.saturating_sub(text_width(&has) + 2)), Style::new())
            .aside(has, cx.theme.muted)
    }

    fn shows_cursor(&self) -> bool {
        self.chosen().is_none()
    }

    fn title(&self, _: Context) -> Vec<Span<'static>> {
        let Some(spot) = self.spot() else { return vec![Span::raw("Take the last edit back?")] };
        let verb = if matches!(self.question, Question::Value { .. }) { "Set" } else { "Promote" };
        let title = format!("{verb} {} {}", spot.object.id().label(), short_field(&spot.field));
        vec![Span::raw(title.trim_end().to_owned())]
    }

    fn heading(&self, width: usize, cx: Context) -> Vec<Row> {
        let theme = cx.theme;
        match &self.stage {
            Stage::Asking => self.prompt(width, cx),
            Stage::AwaitingRenders(_) => {
                pieces::note("waiting for every target to render, since any may be reached…", cx)
            }
            Stage::Proving => pieces::note("trying each edit in memory…", cx),
            Stage::Refused(problem) => {
                let reasons =
                    problem.hints.iter().map(|hint| Row::prose(hint.as_str(), theme.muted).gutter("  - ", theme.muted));
                [pieces::message(problem, theme)].into_iter().chain(reasons).collect()
            }
            Stage::Offering(..) if matches!(self.question, Question::Undo) => Vec::new(),
            Stage::Offering(offers, chosen) => {
                let option = |(index, offer): (usize, &Offer)| {
                    let label = fit_middle(&offer.label, width.saturating_sub(offer.reach.len() + 4));
                    let row = match index == *chosen {
                        true => Row { style: theme.cursor, ..Row::of("› ", theme.accent).with(label, theme.strong) },
                        false => Row::of(format!("  {label}"), Style::new()),
                    };
                    row.aside(offer.reach.as_str(), theme.muted)
                };
                offers.iter().enumerate().map(option).chain([Row::of("─".repeat(width), theme.border)]).collect()
            }
        }
    }
}
