//! Finding secrets in source text by its lines and indents alone, since the text may not parse.
//!
//! Where the layout leaves doubt, it hides too much.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::Regex;

use super::{LAST_APPLIED, MASK, OPEN_IN_SECRET, is_legal_key};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a fixed pattern")
}

static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^["']?([-$./_a-zA-Z0-9]+)["']?\+?[ \t]*:+(?:[ \t]+|$|\B)"#));
static SECRET_KIND: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[kK]ind\\?["']? *: *\\?["']?Secret(?:[^a-zA-Z]|$)"#));
static INLINE_DATA: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:^|[^a-zA-Z]|\\n)(?:data|stringData|value)\\?["']? *: *"#));
static SECRET: LazyLock<Finder> = LazyLock::new(|| Finder::new("Secret"));

/// A patch whose target has no kind may be meant for any object.
const OPEN_PATHS: [&str; 7] = ["/metadata/", "/type", "/spec", "/rules", "/subjects", "/roleRef", "/webhooks"];
const OPEN_IN_GENERATOR: [&str; 5] = ["files", "envs", "env", "options", "metadata"];

/// What is known about a file beyond its own text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Unknown,
    /// A patch whose target may be a Secret.
    Patch,
    /// `KEY=value` lines that a secret generator reads.
    Env,
    /// The whole file is one secret value.
    Value,
}

/// For each line that holds a secret, counted from 0, the byte at which the secret starts.
#[derive(Debug, Default)]
pub struct Cuts(BTreeMap<usize, usize>);

impl Cuts {
    pub(super) fn find(lines: &[&str], role: Role) -> Self {
        let mut cuts = Self::default();
        if matches!(role, Role::Env | Role::Value) {
            for (index, line) in lines.iter().enumerate() {
                let value_at = after_name(line).filter(|end| role == Role::Env && is_legal_key(line[..end - 1].trim()));
                cuts.add(index, value_at.unwrap_or(0));
            }
            return cuts;
        }
        let mut first = 0;
        for document in lines.split_inclusive(|line| line.starts_with("---")) {
            let telling =
                |line: &&str| line.contains("ecret") || line.contains("stringData") || line.starts_with("data");
            if role == Role::Patch || (!is_plain_definition(document) && document.iter().any(telling)) {
                Document { lines: outline(document), first, cuts: &mut cuts }.scan(role);
            }
            first += document.len();
        }
        cuts
    }

    /// Hides a value that starts at a known line and column, and the deeper lines that continue it.
    pub(super) fn add_value(&mut self, lines: &[&str], index: usize, column: usize) {
        let Some(line) = lines.get(index).filter(|_| !self.0.contains_key(&index)) else { return };
        self.add(index, line.char_indices().nth(column).map_or(line.len(), |(byte, _)| byte));
        let own = Line::new(line);
        let depth = if own.key.is_empty() { indent_of(line) } else { own.indent };
        let continues = |line: &&&str| line.trim().is_empty() || indent_of(line) > depth;
        for (offset, line) in lines[index + 1..].iter().take_while(continues).enumerate() {
            self.add(index + 1 + offset, indent_of(line));
        }
    }

    /// Hides a known secret wherever it is all of a quoted string, or of a line.
    pub(super) fn add_text(&mut self, lines: &[&str], secret: &str) {
        for (index, line) in lines.iter().enumerate() {
            let is_edge = |c: Option<char>| c.is_none_or(|c| c == '"' || c == '\'');
            let is_whole = |byte: &usize| {
                is_edge(line[..*byte].trim_end().chars().next_back())
                    && is_edge(line[byte + secret.len()..].chars().next())
            };
            line.match_indices(secret).map(|(byte, _)| byte).filter(is_whole).for_each(|byte| self.add(index, byte));
        }
    }

    /// Line `index` as it may be shown.
    pub fn apply(&self, index: usize, line: &str) -> String {
        match self.0.get(&index).and_then(|cut| line.split_at_checked(*cut)) {
            Some((open, secret)) if !secret.trim().is_empty() => format!("{open}{MASK}"),
            _ => line.to_owned(),
        }
    }

    /// The hidden end of each line that has one, with the line's index.
    pub(super) fn hidden<'a>(&self, lines: &[&'a str]) -> Vec<(usize, &'a str)> {
        self.0.iter().filter_map(|(index, cut)| Some((*index, lines.get(*index)?.get(*cut..)?))).collect()
    }

    fn add(&mut self, index: usize, byte: usize) {
        self.0.entry(index).and_modify(|cut| *cut = byte.min(*cut)).or_insert(byte);
    }
}

/// A string that holds a Secret's manifest, or a patch to one, with the values in it masked.
pub(super) fn mask_embedded(text: &str) -> Option<String> {
    if text.len() < 16 || SECRET.find(text.as_bytes()).is_none() || !SECRET_KIND.is_match(text) {
        return None;
    }
    let lines: Vec<_> = text.split('\n').collect();
    let cuts = Cuts::find(&lines, Role::Unknown);
    let shown: Vec<_> = lines.iter().enumerate().map(|(index, line)| cuts.apply(index, line)).collect();
    Some(shown.join("\n")).filter(|shown| shown != text)
}

/// A CRD is huge and often speaks of secrets, but holds none unless a Secret is spelled out in it.
fn is_plain_definition(document: &[&str]) -> bool {
    let spells_secret = |line: &&str| SECRET.find(line.as_bytes()).is_some() && SECRET_KIND.is_match(line);
    let mut kinds = document.iter().filter(|line| line.starts_with("kind:")).peekable();
    kinds.peek().is_some()
        && kinds.all(|line| line.trim_end() == "kind: CustomResourceDefinition")
        && !document
            .iter()
            .any(|line| spells_secret(line) || line.starts_with("data") || line.starts_with("stringData"))
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The byte after the `=` of `NAME=value`. A trailing `=` is base64 padding, not the end of a name.
fn after_name(line: &str) -> Option<usize> {
    let (name, value) = line.split_once('=')?;
    (!value.trim_matches(['=', ' ', '"', '\'']).is_empty()).then_some(name.len() + 1)
}

struct Line<'a> {
    text: &'a str,
    /// The byte after the indent and any list dashes.
    indent: usize,
    starts_item: bool,
    key: &'a str,
    /// The byte at which the value starts.
    value_at: usize,
    /// The line of the key or item that holds this one.
    parent: Option<usize>,
    /// The line after the last that this one holds.
    end: usize,
}

impl<'a> Line<'a> {
    fn new(text: &'a str) -> Self {
        let mut rest = text.trim_start();
        while let Some(item) = rest.strip_prefix('-').filter(|item| item.is_empty() || item.starts_with([' ', '\t'])) {
            rest = item.trim_start();
        }
        let indent = text.len() - rest.len();
        let found = KEY.captures(rest).and_then(|found| Some((found.get(1)?.as_str(), found.get(0)?.end())));
        let (key, length) = found.unwrap_or_default();
        Self {
            text,
            indent,
            starts_item: indent > indent_of(text),
            key,
            value_at: indent + length,
            parent: None,
            end: 0,
        }
    }

    fn value(&self) -> &'a str {
        self.text[self.value_at..].trim_matches([' ', '\t', '"', '\'', ','])
    }

    fn is_filler(&self) -> bool {
        self.text.trim_start().is_empty() || self.text.trim_start().starts_with('#')
    }
}

fn outline<'a>(texts: &[&'a str]) -> Vec<Line<'a>> {
    let mut lines: Vec<_> = texts.iter().map(|text| Line { end: texts.len(), ..Line::new(text) }).collect();
    let mut open: Vec<usize> = Vec::new();
    for index in 0..lines.len() {
        if lines[index].is_filler() {
            lines[index].end = index + 1;
        } else {
            let indent = lines[index].indent;
            // The lines of a scalar item may line up with its text, as those of `- |` do.
            let holds = |line: &Line| {
                line.indent < indent || (line.indent == indent && line.starts_item && line.key.is_empty())
            };
            while let Some(last) = open.last().copied() {
                if holds(&lines[last]) && !(lines[index].starts_item && lines[last].indent == indent) {
                    break;
                }
                lines[last].end = index;
                open.pop();
            }
        }
        lines[index].parent = open.last().copied();
        if !lines[index].is_filler() {
            open.push(index);
        }
    }
    lines
}

struct Document<'a> {
    lines: Vec<Line<'a>>,
    /// How many lines of the file come before it.
    first: usize,
    cuts: &'a mut Cuts,
}

type Span = std::ops::Range<usize>;

impl Document<'_> {
    fn scan(mut self, role: Role) {
        let whole = 0..self.lines.len();
        let has_kind = self.lines.iter().any(|line| line.parent.is_none() && line.key == "kind");
        if role == Role::Patch {
            self.hide_data(whole.clone());
        }
        for index in whole.clone() {
            let line = &self.lines[index];
            let parent = line.parent;
            if line.key == "stringData" || (line.key == "data" && parent.is_none() && !has_kind) {
                self.hide_entry(index, true);
            } else if line.key == "path" && line.value().starts_with("/stringData") {
                self.hide_data(self.siblings(index));
            } else if line.key.to_lowercase().starts_with("secretgen") {
                self.hide_literals(index..line.end);
            } else if line.key == "kind" && line.value().starts_with("SecretGenerator") {
                self.hide_literals(self.siblings(index));
            } else if line.text.contains("secretGenerator") && !line.is_filler() && line.text.contains('{') {
                self.hide_literals(index..whole.end);
            } else if SECRET_KIND.is_match(line.text) || (parent.is_none() && line.value() == "Secret") {
                self.hide_around_kind(index);
            }
        }
    }

    fn hide_around_kind(&mut self, index: usize) {
        let line = &self.lines[index];
        let is_target = |at: &usize| self.lines[*at].key == "target";
        if let Some(target) = [Some(index), line.parent].into_iter().flatten().find(is_target) {
            return self.hide_data(self.siblings(target));
        }
        let parent = line.parent;
        let span = self.siblings(index);
        if line.key.is_empty() {
            return self.hide_data(if parent.is_none() { 0..self.lines.len() } else { span });
        }
        self.hide_data(span.clone());
        // A value that slipped out of `data` is still a secret.
        for at in span.filter(|_| parent.is_none()) {
            let line = &self.lines[at];
            let is_open = OPEN_IN_SECRET.contains(&line.key) || at == index || line.text.starts_with("---");
            if line.parent.is_none() && !line.is_filler() && !is_open {
                self.hide_entry(at, true);
            }
        }
    }

    /// A line, and then the lines that hold it, innermost first.
    fn holders(&self, index: usize) -> impl Iterator<Item = &Line<'_>> {
        std::iter::successors(self.lines.get(index), |line| self.lines.get(line.parent?))
    }

    /// The lines of the map that has an entry at line `index`.
    fn siblings(&self, index: usize) -> Span {
        let parent = self.lines[index].parent;
        let outer = parent.map_or(0..self.lines.len(), |parent| parent + 1..self.lines[parent].end);
        let starts_item = |at: &usize| self.lines[*at].starts_item && self.lines[*at].parent == parent;
        let start = (outer.start..=index).rev().find(starts_item).unwrap_or(outer.start);
        start..(index + 1..outer.end).find(starts_item).unwrap_or(outer.end)
    }

    /// Hides the data of a Secret, or of a patch to one.
    fn hide_data(&mut self, span: Span) {
        for index in span {
            let line = &self.lines[index];
            let is_open_path =
                |line: &Line| line.key == "path" && OPEN_PATHS.iter().any(|open| line.value().starts_with(open));
            match line.key {
                "data" | "stringData" => self.hide_entry(index, true),
                "value" if self.lines[self.siblings(index)].iter().any(is_open_path) => {}
                "value" if self.holders(index).any(|holder| holder.key == "env") => {}
                "value" | LAST_APPLIED => self.hide_entry(index, false),
                _ => {
                    if let Some(found) = INLINE_DATA.find(line.text) {
                        self.hide_flow(index, found.end());
                    }
                }
            }
        }
    }

    /// Hides the value of the entry at a line, or with `keep_keys` only the values of its own entries.
    fn hide_entry(&mut self, index: usize, keep_keys: bool) {
        let line = &self.lines[index];
        let value_at = line.value_at;
        let end = line.end;
        let opens_map = matches!(line.value(), "" | "{");
        for at in index + 1..end {
            let line = &self.lines[at];
            let keeps_key = keep_keys && opens_map && line.parent == Some(index);
            self.cuts.add(self.first + at, if keeps_key { line.value_at } else { indent_of(line.text) });
        }
        if !opens_map || end == index + 1 {
            self.hide_flow(index, value_at);
        }
    }

    /// Hides the rest of a line, and the lines after it until its brackets close.
    fn hide_flow(&mut self, index: usize, from: usize) {
        let mut depth = 0;
        for (at, line) in self.lines.iter().enumerate().skip(index) {
            let from = if at == index { from } else { indent_of(line.text) };
            self.cuts.add(self.first + at, from);
            let count = |brackets: [char; 2]| line.text[from..].matches(brackets).count().cast_signed();
            depth += count(['{', '[']) - count(['}', ']']);
            if depth <= 0 {
                break;
            }
        }
    }

    fn hide_literals(&mut self, span: Span) {
        for index in span {
            let line = &self.lines[index];
            let holders = || self.holders(index);
            if holders().any(|holder| OPEN_IN_GENERATOR.contains(&holder.key)) {
                continue;
            }
            let cut = match holders().position(|holder| holder.key.starts_with("literal")) {
                None => line.text.find('=').map(|at| at + 1),
                Some(0) => Some(after_name(line.text).unwrap_or(line.value_at)),
                Some(1) if line.starts_item => Some(after_name(line.text).unwrap_or(line.indent)),
                Some(_) => Some(indent_of(line.text)),
            };
            if let Some(cut) = cut {
                self.cuts.add(self.first + index, cut);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, role: Role) -> String {
        let lines: Vec<_> = text.lines().collect();
        let cuts = Cuts::find(&lines, role);
        lines.iter().enumerate().map(|(index, line)| cuts.apply(index, line).replace(MASK, "#") + "\n").collect()
    }

    #[test]
    fn keys_and_other_documents_stay_readable() {
        let text = "kind: Secret\nmetadata:\n  name: s\ndata:\n  a: x\n  b: |\n    k: v\n---\nkind: ConfigMap\ndata:\n  a: x\n";
        let expected =
            "kind: Secret\nmetadata:\n  name: s\ndata:\n  a: #\n  b: #\n    #\n---\nkind: ConfigMap\ndata:\n  a: x\n";
        assert_eq!(shown(text, Role::Unknown), expected);
        let generators = "secretGenerator:\n- name: s\n  literals:\n  - A=x\n  files:\n  - k=f\nconfigMapGenerator:\n- literals:\n  - A=x\n";
        assert_eq!(shown(generators, Role::Unknown), generators.replacen("A=x", "A=#", 1));
    }

    #[test]
    fn no_layout_shows_the_value() {
        let texts = [
            "data:\n  a: hunter2\nkind: \"Secret\"",
            "Kind: Secret\ndata:\n\ta: hunter2",
            "kind: Secret\ndata:\n  a: x\nb: hunter2\nhunter2",
            "kind: Secret\ndata:\n  a:hunter2\n  # b: hunter2\n  c: \"hunter2\n    hunter2",
            "kind: Secret\nmetadata:\n  name: s\n  data:\n    a: hunter2",
            "metadata: {name: s}\ndata:\n  a: hunter2",
            r#"{"data":{"a":"hunter2"},"kind":"Secret"}"#,
            "{\n  \"kind\": \"Secret\",\n  \"data\": {\n    \"a\": \"hunter2\"\n  }\n}",
            "{kind: Secret, data: {\na: hunter2,\nb: hunter2}}",
            "kind: List\nitems:\n- data:\n    a: hunter2\n  kind: Secret",
            "patches:\n- patch: |\n    kind: Secret\n    data:\n      a: hunter2",
            "patchesStrategicMerge:\n- |-\n  kind: Secret\n  data:\n    a: hunter2",
            "patches:\n- patch: |\n    - op: add\n      path: /data/a\n      value: hunter2\n  target:\n    kind: Secret",
            "patches:\n- target: {kind: Secret}\n  patch: '[{\"op\": \"add\", \"path\": \"/data/a\", \"value\": \"hunter2\"}]'",
            "- op: add\n  value: hunter2\n  path: /stringData/a",
            "secretGenerator:\n- name: s\n  literals:\n  - hunter2\n  - |\n    A=x\n    hunter2=y\n  - a: hunter2",
            "secretGenerator:\n- {name: s, literals: [A=hunter2]}\n- name: t\n  literal: [A=hunter2]",
            "kind: SecretGenerator\nliterals:\n- A=hunter2",
        ];
        for text in texts {
            assert!(!shown(text, Role::Unknown).contains("hunter2"), "{}", shown(text, Role::Unknown));
        }
        assert_eq!(shown("A=hunter2\nhunter2==\n", Role::Env), "A=#\n#\n");
        assert_eq!(shown("- path: /data/a\n  value: hunter2\n", Role::Patch), "- path: /data/a\n  value: #\n");
    }

    #[test]
    fn any_text_is_safe_to_scan() {
        let pieces = [
            "kind: Secret",
            "data:",
            "- ",
            " ",
            "\n",
            "\n",
            "é",
            "=",
            "{",
            "}",
            "secretGenerator:",
            "literals:",
            "---",
            "#",
            "\t",
            "target:",
        ];
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let text: String = (0..random.usize(..20)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert_eq!(shown(&text, Role::Unknown).lines().count(), text.lines().count());
        }
    }
}
