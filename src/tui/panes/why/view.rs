//! How a page of the Why pane looks.

use ratatui::style::Style;

use super::page::{Item, Page};
use crate::diff::view::brief;
use crate::explain::WhyStep;
use crate::trace::Place;
use crate::tui::pane::Context;
use crate::tui::panes::{diff, pieces};
use crate::tui::row::{Row, fit, fit_end, pad, place_text, width as text_width};
use crate::tui::theme::Theme;
use crate::yaml::Node;

/// A value is cut here before it is measured or wrapped.
const LONGEST_VALUE: usize = 240;

/// A map or list can be megabytes, and the YAML pane shows it anyway.
pub fn short(value: &Node) -> String {
    if value.is_leaf() { fit(&brief(value), LONGEST_VALUE) } else { value.kind_name().into() }
}

/// The widths that a page's steps share.
#[derive(Clone, Copy, Default)]
pub struct Columns {
    word: usize,
    layer: usize,
    value: usize,
    place: usize,
}

impl Columns {
    pub fn of(page: &Page) -> Self {
        let steps = page.items.iter().filter_map(|item| if let Item::Step(step) = item { Some(step) } else { None });
        steps.fold(Self::default(), |most, step| Self {
            word: most.word.max(step.word().len()),
            layer: most.layer.max(step.layer.map_or(0, |layer| text_width(&page.layers.name(layer)))).min(24),
            value: most.value.max(text_width(&outcome(step))),
            place: most.place.max(step.place.map_or(0, |place| text_width(&place_text(place, 30)))),
        })
    }
}

fn outcome(step: &WhyStep) -> String {
    let value = step.after.as_ref().map_or_else(|| step.outcome(), short);
    if step.changed || step.after.is_none() { value } else { format!("{value} (again)") }
}

pub fn heading(page: &Page, width: usize, cx: Context) -> Vec<Row> {
    let theme = cx.theme;
    if let Some(miss) = &page.miss {
        return [vec![Row::prose(miss.message.as_str(), theme.strong)], pieces::particulars(miss, None, width, cx)]
            .concat();
    }
    let mut rows = Vec::from_iter(page.object.iter().map(|object| Row::of(fit_end(object, width), theme.kind.bold())));
    if let Some(field) = &page.field {
        let (value, style) = match &page.value {
            Some(value) if value.is_leaf() => (format!(" = {}", short(value)), theme.yaml_string),
            Some(_) => (String::new(), Style::new()),
            None => (" is not there".into(), theme.removed),
        };
        let room = width.saturating_sub(text_width(&value)).max(width / 2);
        rows.push(Row::of(fit_end(&field.to_string(), room), theme.strong).with(value, style));
    }
    rows
}

pub fn item(page: &Page, item: &Item, columns: Columns, width: usize, theme: &Theme) -> Row {
    let beneath = |word: &str| Row::default().gutter(format!("  {word} "), theme.muted);
    match item {
        Item::Section(title) => Row { below: vec![Row::of(*title, theme.strong)], ..Row::default() },
        Item::Step(step) => step_row(page, step, columns, width, theme),
        Item::Text(line) => diff::rows::line(line, false, false, width, theme),
        Item::Entry(place) => beneath("└ listed at").with(place_text(*place, width.saturating_sub(14)), theme.place),
        Item::Condition(place) => {
            let place = place.map_or("a template".into(), |place| place_text(place, width.saturating_sub(8)));
            Row::of(place, theme.place).with(" found", theme.muted)
        }
        Item::Observed(found) => {
            let place = found.at.map(|place| place_text(place, width * 2 / 5)).unwrap_or_default();
            let text =
                fit_end(&format!("{} {}", found.name, found.state), width.saturating_sub(text_width(&place) + 5));
            Row::of(text, Style::new()).gutter("  ", theme.muted).aside(place, theme.place)
        }
        Item::Source(link, history) => beneath("→ from")
            .with(link.object(), theme.kind)
            .with(format!(" {}", link.field()), Style::new())
            .with(history.value.as_ref().map(|value| format!(" = {}", short(value))).unwrap_or_default(), theme.muted),
        Item::Removed(history) => {
            let place = item.place().map(|place| place_text(place, width * 2 / 5)).unwrap_or_default();
            let field = fit_end(&history.field.to_string(), width.saturating_sub(text_width(&place) + 3));
            Row::of(field, theme.removed).gutter("- ", theme.removed).aside(place, theme.place)
        }
        Item::Referrer(referrer) => {
            let label = referrer.object.label();
            let field = fit_end(&referrer.field.to_string(), width.saturating_sub(text_width(&label) + 3).max(12));
            Row::of(label, theme.kind).gutter("← ", theme.muted).with(format!(" {field}"), theme.muted)
        }
        Item::Owner(..) => Row::of("→ go to this field", theme.accent),
        Item::Back => Row::of("← back", theme.accent),
    }
}

/// One line where all of the page's values fit beside their places, else two.
fn step_row(page: &Page, step: &WhyStep, columns: Columns, width: usize, theme: &Theme) -> Row {
    let lit = |style: Style| if step.shadowed { theme.shadowed } else { style };
    let layer_width = columns.layer.min(width / 4);
    let layer = step.layer.map(|layer| pieces::layer_name(&page.layers, layer, layer_width)).unwrap_or_default();
    let layer_style = theme.layer(step.layer.and_then(|layer| page.layers.position(layer)).unwrap_or(1));
    let row = Row::default()
        .gutter(if step.shadowed { "○ " } else { "● " }, lit(layer_style))
        .with(pad(step.word(), columns.word + 1), lit(if step.removed { theme.removed } else { Style::new() }))
        .with(pad(&layer, layer_width + 1), lit(layer_style));
    let value_style = lit(if step.after.is_some() { theme.yaml_string } else { theme.muted });
    let free = width.saturating_sub(columns.word + layer_width + 5);
    let place = |room| step.place.map_or_else(|| "origin unknown".into(), |place| place_text(place, room));
    if columns.value + 1 + columns.place <= free {
        return row.with(outcome(step), value_style).aside(place(free - columns.value - 1), lit(theme.place));
    }
    let value = step.after.as_ref().map(|_| outcome(step));
    let below = Vec::from_iter(value.map(|value| Row::of(value, value_style).gutter("  ", Style::new())));
    Row { below, ..row.aside(place(free), lit(theme.place)) }
}

pub fn detail(item: &Item, place: Option<Place>, width: usize, cx: Context) -> Vec<Row> {
    let mut rows = pieces::source(place, width, cx);
    if let Item::Step(step) = item {
        let labelled = |label: &str, text: String| Row::prose(text, Style::new()).gutter(label, cx.theme.muted);
        let change = match (&step.before, &step.after) {
            (Some(before), Some(after)) => format!("{} → {}", short(before), short(after)),
            (Some(before), None) => short(before),
            (None, _) => outcome(step),
        };
        rows.extend((!change.is_empty()).then(|| labelled(if step.removed { "removed " } else { "wrote " }, change)));
        rows.extend((!step.detail.is_empty()).then(|| labelled("by ", step.detail.to_string())));
    }
    rows
}
