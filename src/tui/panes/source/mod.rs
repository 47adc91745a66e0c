//! A source file, with the number of deployed fields that each line decides.

mod listing;

use listing::{Listing, Tally};
use ratatui::style::Style;
use ratatui::text::Span;

use super::pieces;
use crate::explain::across::Effect;
use crate::explain::short_field;
use crate::trace::{FileId, Place, count};
use crate::tui::background::Waker;
use crate::tui::keys::Action;
use crate::tui::names::fit_among;
use crate::tui::pane::{Answer, Choice, Context, Cursor, Pane, PaneId, Request, Selection};
use crate::tui::row::{Row, fit, fit_end, fit_middle, pad, place_text, width as text_width};
use crate::tui::search::{Query, around};
use crate::tui::snapshot::{Inquiry, News};

/// The effects of the cursor's line take this many rows, so that the file stays put while the cursor moves.
const EFFECT_ROWS: usize = 8;

pub struct SourcePane {
    cursor: Cursor,
    file: Option<FileId>,
    inquiry: Inquiry<FileId, Listing>,
    listing: Option<Listing>,
    /// The widths of the two counts in the gutter.
    digits: Tally,
    /// The effects that the picker offered, in its order.
    offered: Vec<Selection>,
}

impl SourcePane {
    pub fn new(waker: &Waker) -> Self {
        Self {
            cursor: Cursor::default(),
            file: None,
            inquiry: Inquiry::new(Listing::of, waker),
            listing: None,
            digits: Tally::default(),
            offered: Vec::new(),
        }
    }

    pub fn open(&mut self, place: Place) {
        if self.file.replace(place.file) != Some(place.file) {
            self.listing = None;
            self.inquiry.forget();
        }
        let row = place.line.saturating_sub(1) as usize;
        self.cursor = Cursor { row, top: row.saturating_sub(8), left: 0 };
    }

    pub fn is_loading(&self) -> bool {
        self.inquiry.is_busy() && self.listing.is_none()
    }

    pub fn is_busy(&self) -> bool {
        self.inquiry.is_busy()
    }

    fn effects(&self) -> impl Iterator<Item = &Effect> {
        self.listing.iter().flat_map(|listing| listing.effects_of(self.cursor.row))
    }

    fn tally(&self, index: usize) -> Tally {
        self.listing.as_ref().and_then(|listing| listing.tallies.get(index).copied()).unwrap_or_default()
    }

    fn follow(&mut self) -> Request {
        let selection = |effect: &Effect| Selection {
            target: Some(effect.target.clone()),
            object: Some(effect.object.clone()),
            field: effect.field.clone(),
        };
        self.offered = self.effects().map(selection).collect();
        let option = |effect: &Effect| {
            let text = format!("{}  {}  {}", effect.target, effect.object.label(), short_field(&effect.field));
            (text, effect.status().to_owned())
        };
        match &self.offered[..] {
            [] => Request::Say("this line writes no deployed field".into()),
            [only] => Request::Go(only.clone(), PaneId::Why),
            _ => Request::Choose(Choice {
                title: "Which field's history?".into(),
                options: self.effects().map(option).collect(),
                typed: None,
            }),
        }
    }
}

/// A row for each effect, in columns.
fn effect_rows(effects: &[&Effect], width: usize, cx: Context) -> Vec<Row> {
    let theme = cx.theme;
    let column = |text: &dyn Fn(&Effect) -> String, most: usize| {
        let texts: Vec<_> = effects.iter().map(|effect| text(effect)).collect();
        let room = texts.iter().map(|text| text_width(text)).max().unwrap_or(0).min(most);
        (texts, room)
    };
    let (targets, target_room) = column(&|effect| effect.target.to_string(), width / 4);
    let (objects, object_room) = column(&|effect| effect.object.label().into(), width / 4);
    let (fields, field_room) = column(&|effect| short_field(&effect.field), width / 5);
    let neighbours: Vec<_> = targets.iter().map(String::as_str).collect();
    let left = width.saturating_sub(target_room + object_room + field_room + 8);
    let row = |(index, effect): (usize, &&Effect)| {
        let (mark, style) = if effect.wins { ("● ", theme.ok) } else { ("○ ", theme.overridden) };
        let value = fit(&effect.outcome(), 200);
        let winner = effect.winner.filter(|_| !effect.wins);
        let value = fit_middle(&value, if winner.is_some() { left / 3 } else { left });
        let room = left.saturating_sub(text_width(&value) + 5);
        let row = Row::of(mark, style)
            .with(pad(&fit_among(&targets[index], &neighbours, target_room), target_room + 2), theme.strong)
            .with(pad(&fit_middle(&objects[index], object_room), object_room + 2), theme.kind)
            .with(pad(&fit_end(&fields[index], field_room), field_room + 2), theme.yaml_key)
            .with(value, Style::new());
        match winner {
            Some(place) => row.with("  by ", theme.overridden).with(place_text(place, room), theme.place),
            None => row,
        }
    };
    effects.iter().enumerate().map(row).collect()
}

impl Pane for SourcePane {
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn refresh(&mut self, cx: Context) {
        let Some(file) = &self.file else { return };
        match self.inquiry.poll(file, cx) {
            News::None => {}
            News::Outdated => self.listing = None,
            News::Answer(listing) => {
                let digits = |of: fn(&Tally) -> usize| {
                    let most = listing.tallies.iter().map(of).max().unwrap_or(0);
                    most.checked_ilog10().map_or(0, |power| power as usize + 3)
                };
                self.digits = Tally { wins: digits(|own| own.wins), overridden: digits(|own| own.overridden) };
                self.cursor.row = self.cursor.row.min(listing.tallies.len().checked_sub(1).unwrap_or(usize::MAX));
                self.listing = Some(listing);
            }
        }
    }

    fn row_count(&self) -> usize {
        self.listing.as_ref().map_or(0, |listing| listing.tallies.len())
    }

    fn row(&self, index: usize, _: usize, cx: Context) -> Row {
        let (theme, Some(listing)) = (cx.theme, &self.listing) else { return Row::default() };
        let tally = self.tally(index);
        let counted = |mark: &str, number: usize, room: usize| {
            if number > 0 { pad(&format!("{mark}{number}"), room) } else { pad("", room) }
        };
        let digits = listing.tallies.len().to_string().len();
        let row = Row::default()
            .gutter(counted("●", tally.wins, self.digits.wins), theme.ok)
            .gutter(counted("○", tally.overridden, self.digits.overridden), theme.overridden)
            .gutter(format!("{:>digits$}", index + 1), theme.muted)
            .gutter(" │ ", theme.border);
        let text = listing.text(index);
        if !tally.is_overridden_everywhere() {
            return row.spans(pieces::coloured(listing.place(index).file, &text, theme));
        }
        let is_certain = listing.is_complete && listing.unknown == 0 && listing.broken_others == 0;
        let note = if is_certain { "  overridden everywhere" } else { "  overridden wherever it rendered" };
        row.with(text, theme.shadowed).with(note, theme.overridden)
    }

    fn matches(&self, index: usize, query: &Query, _: Context) -> bool {
        self.listing.as_ref().is_some_and(|listing| query.is_in(&listing.text(index)))
    }

    fn title(&self, cx: Context) -> Vec<Span<'static>> {
        Vec::from_iter(self.file.map(|file| Span::styled(file.to_string(), cx.theme.strong)))
    }

    fn heading(&self, width: usize, cx: Context) -> Vec<Row> {
        let theme = cx.theme;
        let listing = match &self.listing {
            Some(listing) if !listing.tallies.is_empty() => listing,
            Some(listing) if listing.is_complete => return pieces::note("This file is empty, or cannot be read.", cx),
            _ => return pieces::note("rendering…", cx),
        };
        let mut row = match listing.readers {
            0 => Row::of("no deployed target reads it", theme.warning),
            readers => Row::of(format!("read by {}", count(readers, "deployed target")), theme.muted),
        };
        if listing.unknown > 0 {
            row = row.with(format!(", of which {} did not render", listing.unknown), theme.warning);
        }
        if listing.broken_others > 0 {
            let broken = count(listing.broken_others, "broken target");
            row = row.with(format!("; {broken} may read it too"), theme.warning);
        }
        if !listing.is_complete {
            row = row.with(", so far", theme.warning);
        }
        let legend = "● fields that it decides  ○ overridden";
        vec![if text_width(&row.text()) + text_width(legend) + 2 <= width {
            row.aside(legend, theme.muted)
        } else {
            row
        }]
    }

    fn detail(&self, width: usize, cx: Context) -> Vec<Row> {
        let Tally { wins, overridden } = self.tally(self.cursor.row);
        let line = self.cursor.row + 1;
        let noun = if self.effects().all(|effect| effect.field.0.is_empty()) { "object" } else { "field" };
        let mut summary = match (wins, overridden) {
            (0, 0) => format!("Line {line} writes no deployed field."),
            (_, 0) => format!("Line {line} decides {}.", count(wins, noun)),
            _ => format!("Line {line} decides {}, and is overridden in {overridden}.", count(wins, noun)),
        };
        if wins + overridden > EFFECT_ROWS {
            summary += &format!(" Press {} for all.", cx.keys.symbol(Action::Open));
        }
        // The exceptions come first, where there is no room for all.
        let is_rare = |effect: &&Effect| wins + overridden <= EFFECT_ROWS || effect.wins == (wins < overridden);
        let common = self.effects().filter(|effect| !is_rare(effect));
        let shown: Vec<_> = self.effects().filter(is_rare).chain(common).take(EFFECT_ROWS).collect();
        let mut rows = vec![Row::of(summary, cx.theme.muted)];
        rows.extend(effect_rows(&shown, width, cx));
        rows.resize(EFFECT_ROWS + 1, Row::default());
        rows
    }

    fn offers(&self, _: Context) -> Vec<Action> {
        let mut offers = Vec::from_iter(self.effects().next().map(|_| Action::Open));
        offers.extend([Action::Edit, Action::Back]);
        offers.extend((self.digits.overridden > 0).then_some(Action::NextOverridden));
        offers.push(Action::CopyPath);
        offers
    }

    fn act(&mut self, action: Action, _: Context) -> Option<Request> {
        match action {
            Action::Open | Action::Right => Some(self.follow()),
            Action::NextOverridden | Action::PreviousOverridden => {
                let mut rows = around(self.cursor.row, self.row_count(), action == Action::NextOverridden);
                let found = rows.find(|row| self.tally(*row).overridden > 0);
                self.cursor.row = found.unwrap_or(self.cursor.row);
                found.is_none().then(|| Request::Say("no line of this file is overridden".into()))
            }
            _ => None,
        }
    }

    fn answer(&mut self, answer: Answer, _: Context) -> Option<Request> {
        let Answer::Option(index) = answer else { return None };
        Some(Request::Go(self.offered.get(index)?.clone(), PaneId::Why))
    }

    fn place(&self, _: Context) -> Option<Place> {
        Some(self.listing.as_ref()?.place(self.cursor.row))
    }
}
