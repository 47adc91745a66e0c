//! Rows that several panes show: source lines, problems, and marks of change.

use ratatui::style::Style;
use ratatui::text::Span;

use crate::diff::Change;
use crate::explain::LayerNames;
use crate::trace::{Code, FileId, Need, Place, Problem, Severity};
use crate::tui::highlight;
use crate::tui::keys::Action;
use crate::tui::lines::Lines;
use crate::tui::names::fit_among;
use crate::tui::pane::Context;
use crate::tui::row::{Row, fit_end, place_text};
use crate::tui::theme::Theme;

const MOST_USERS: usize = 5;

/// A place, and the lines around it.
pub fn excerpt(place: Place, lines: Option<&Lines>, width: usize, theme: &Theme) -> Vec<Row> {
    let mut rows = vec![Row::of(fit_end(&place.to_string(), width), theme.place)];
    let Some(excerpt) = lines.and_then(|lines| lines.around(place)) else { return rows };
    let digits = excerpt.lines.last().map_or(1, |(number, _)| number.to_string().len());
    let indents = excerpt.lines.iter().filter(|(_, text)| !text.trim().is_empty());
    let indent = indents.map(|(_, text)| text.len() - text.trim_start_matches(' ').len()).min().unwrap_or(0);
    rows.extend(excerpt.lines.iter().map(|(number, text)| {
        let text = text.get(indent..).unwrap_or_default();
        let spans = coloured(place.file, text, theme);
        let row = match *number == excerpt.line {
            true => Row { style: theme.cursor_unfocused, ..Row::default() }
                .gutter(format!("›{number:>digits$}"), theme.accent),
            false => Row::default().gutter(format!(" {number:>digits$}"), theme.muted),
        };
        row.gutter(" │ ", theme.border).spans(spans)
    }));
    rows
}

/// A line of a file, with the colours of YAML if it is that.
pub fn coloured(file: FileId, line: &str, theme: &Theme) -> Vec<Span<'static>> {
    let is_yaml = file.path().extension().is_none_or(|end| end == "yaml" || end == "yml" || end == "json");
    if is_yaml { highlight::yaml(line, theme) } else { vec![Span::raw(line.to_owned())] }
}

/// The lines around a place of the selected target's last good render.
pub fn source(place: Option<Place>, width: usize, cx: Context) -> Vec<Row> {
    let lines = cx.selected.sources.as_ref().map(|sources| &sources.good);
    place.map(|place| excerpt(place, lines, width, cx.theme)).unwrap_or_default()
}

pub fn severity_mark(problem: &Problem, theme: &Theme) -> (&'static str, Style) {
    match (&problem.need, problem.severity) {
        (None, Severity::Error) => ("✗ ", theme.error),
        (Some(_), _) => ("? ", theme.warning),
        (None, severity) => ("! ", theme.severity(severity)),
    }
}

pub fn message(problem: &Problem, theme: &Theme) -> Row {
    let (mark, style) = severity_mark(problem, theme);
    Row::prose(problem.message.as_str(), Style::new()).gutter(mark, style)
}

/// What to press about a need.
pub fn remedy(need: &Need, cx: Context) -> String {
    match need {
        Need::Consent(_) => format!("press {} to see the command and allow it", cx.keys.symbol(Action::Allow)),
        Need::Fetch(_) => format!("press {} to fetch it", cx.keys.symbol(Action::Fetch)),
        Need::Settings(what) => format!("it waits for {what} in the settings"),
    }
}

/// All that a problem says after its message.
pub fn particulars(problem: &Problem, lines: Option<&Lines>, width: usize, cx: Context) -> Vec<Row> {
    let theme = cx.theme;
    let mut rows = Vec::from_iter(problem.need.iter().map(|need| Row::prose(remedy(need, cx), theme.accent)));
    // These hints name flags, where the explorer has a key.
    let has_key = matches!(problem.code, Code::NeedsConsent | Code::NotFetched);
    for hint in problem.hints.iter().filter(|_| !has_key) {
        rows.extend(hint.lines().enumerate().map(|(index, line)| {
            Row::prose(line, Style::new()).gutter(if index == 0 { "hint: " } else { "      " }, theme.accent)
        }));
    }
    rows.extend(problem.place.into_iter().flat_map(|place| excerpt(place, lines, width, theme)));
    for (place, role) in &problem.related {
        rows.push(Row::prose(place_text(*place, width), theme.place).with(format!(" {role}"), theme.muted));
    }
    for place in &problem.included_from {
        rows.push(
            Row::of(place_text(*place, width.saturating_sub(12)), theme.place).gutter("included by ", theme.muted),
        );
    }
    rows
}

/// Why the selected target's latest render failed, in full.
pub fn failure(problem: &Problem, width: usize, cx: Context) -> Vec<Row> {
    let lines = cx.selected.sources.as_ref().map(|sources| &sources.latest);
    let mut rows = Vec::new();
    if let Some(target) = cx.selection.target.as_ref().filter(|_| is_part(cx)) {
        let graph = cx.workspace.graph();
        rows.push(Row::prose("This is a part, and renders only inside the targets that use it.", cx.theme.strong));
        let users = graph.users(target).take(MOST_USERS).map(|user| fit_end(&user.target.to_string(), width));
        rows.extend(users.map(|user| Row::of(user, cx.theme.accent)));
        rows.extend([Row::default(), Row::of("On its own:", cx.theme.muted)]);
    }
    [rows, vec![message(problem, cx.theme), Row::default()], particulars(problem, lines, width, cx)].concat()
}

/// Whether the selected target is a component or a library, which need not render on its own.
pub fn is_part(cx: Context) -> bool {
    let graph = cx.workspace.graph();
    cx.selection.target.as_ref().and_then(|target| graph.get(target)).is_some_and(|outline| outline.is_part)
}

/// Whether the selected target is a folder that Flux or Argo CD deploys, with changes of its own.
pub fn is_deployed_by_another(cx: Context) -> bool {
    cx.selection.target.as_ref().is_some_and(|target| cx.workspace.graph().deployments(target).next().is_some())
}

/// A layer's name, less what it shares with those of the object's other layers.
pub fn layer_name(layers: &LayerNames, layer: FileId, room: usize) -> String {
    let others: Vec<&str> = layers.iter().map(|(_, name)| name).collect();
    fit_among(&layers.name(layer), &others, room)
}

pub fn change_mark(change: Change, theme: &Theme) -> (&'static str, Style) {
    match change {
        Change::Added => ("+", theme.added),
        Change::Removed => ("-", theme.removed),
        Change::Changed => ("~", theme.changed),
        Change::Recreated => ("±", theme.changed),
        Change::Overridden => ("=", theme.overridden),
    }
}

pub fn note(text: impl Into<String>, cx: Context) -> Vec<Row> {
    vec![Row::prose(text, cx.theme.muted)]
}

/// What overlens looks for, for a folder where it found none of it.
pub fn nothing_found(cx: Context) -> Vec<Row> {
    let theme = cx.theme;
    let mut rows = vec![
        Row::prose(format!("Nothing to render in {}", cx.workspace.session().root.display()), theme.strong),
        Row::default(),
        Row::prose("overlens looks for these, outside ignored files, and keeps watching for them:", Style::new()),
    ];
    for renderer in cx.workspace.session().renderers {
        rows.push(Row::prose(renderer.label(), Style::new()).gutter(format!("  {:<11}", renderer.name()), theme.kind));
    }
    rows.push(Row::default());
    rows.push(Row::prose("To try it on an example, quit and run ", Style::new()).with("overlens demo", theme.accent));
    rows
}
