//! Writing embedded YAML back as kustomize does: keys in their order, two spaces, lists flush, no folding.

use std::sync::LazyLock;

use super::read::Look;
use crate::yaml::{Node, Scalar, Style, Tag};

static PLAIN: LazyLock<Look> = LazyLock::new(Look::default);

#[derive(Default)]
struct Writer {
    text: String,
    /// The indent of a comment below an entry that was just written. A sibling is set off from it by a blank line.
    comment_indent: Option<usize>,
}

pub fn write(root: &Node, look: &Look) -> String {
    let mut writer = Writer::default();
    if is_block(root, look) {
        writer.block(root, look, 0, false);
    } else {
        writer.inline(root, look, 0, false);
    }
    if !look.below.is_empty() {
        writer.text.push_str("\n\n");
        writer.comments(&look.below, 0);
    }
    writer.text.trim().to_owned()
}

fn is_block(node: &Node, look: &Look) -> bool {
    !node.is_leaf() && !look.in_brackets
}

fn children<'a>(node: &'a Node, look: &'a Look) -> impl Iterator<Item = (Option<&'a str>, &'a Node, &'a Look)> {
    node.children().enumerate().map(|(at, child)| {
        (node.entries().get(at).map(|entry| entry.key.text.as_str()), child, look.children.get(at).unwrap_or(&PLAIN))
    })
}

impl Writer {
    fn new_line(&mut self, indent: usize) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        if self.comment_indent.take() == Some(indent) {
            self.text.push('\n');
        }
        self.text.push_str(&" ".repeat(indent));
    }

    fn comments(&mut self, lines: &[String], indent: usize) {
        for line in lines {
            self.new_line(if line.is_empty() { 0 } else { indent });
            self.text.extend([line, "\n"]);
        }
    }

    fn word(&mut self, word: &str) {
        if !self.text.is_empty() && !self.text.ends_with([' ', '\n', '[', '{']) {
            self.text.push(' ');
        }
        self.text.push_str(word);
    }

    /// `after_dash` puts the first child on the current line.
    fn block(&mut self, node: &Node, look: &Look, indent: usize, after_dash: bool) {
        for (index, (key, child, own)) in children(node, look).enumerate() {
            if index == 0 && after_dash && own.above.is_empty() {
                self.text.push(' ');
            } else {
                self.comments(&own.above, indent);
                self.new_line(indent);
            }
            match key {
                Some(key) => self.key(key, own),
                None => self.text.push('-'),
            }
            if is_block(child, own) {
                self.properties(own, None);
                own.beside.iter().for_each(|comment| self.word(comment));
                let flush = key.is_some() && child.is_list();
                self.block(child, own, indent + if flush { 0 } else { 2 }, self.text.ends_with('-') && key.is_none());
            } else {
                self.inline(child, own, indent + 2, false);
            }
            if !own.below.is_empty() {
                self.comments(&own.below, indent);
                self.comment_indent = Some(indent);
            }
        }
    }

    fn key(&mut self, text: &str, holder: &Look) {
        match &holder.key {
            Some((_, own)) if own.alias.is_some() => self.inline(&Node::null(None), own, 0, true),
            Some((key, _)) if key.text == "<<" && key.style == Style::Plain => self.word("!!merge <<"),
            Some((key, own)) => self.scalar(key, own, 0, Context::Key),
            None => self.scalar(&Scalar::new(text, Tag::Unset, Style::Plain), &PLAIN, 0, Context::Key),
        }
        self.text.push(':');
    }

    fn properties(&mut self, look: &Look, needed_tag: Option<&str>) {
        if let Some(anchor) = &look.anchor {
            self.word(&format!("&{anchor}"));
        }
        let own = look.tag.as_ref().map(|tag| tag.replace("tag:yaml.org,2002:", "!!"));
        own.as_deref().or(needed_tag).into_iter().for_each(|tag| self.word(tag));
    }

    fn inline(&mut self, node: &Node, look: &Look, indent: usize, in_brackets: bool) {
        if let Some(alias) = &look.alias {
            self.word(&format!("*{alias}"));
        } else if let Some(scalar) = node.as_scalar() {
            return self.scalar(scalar, look, indent, if in_brackets { Context::Brackets } else { Context::Block });
        } else {
            self.properties(look, None);
            self.word(if node.is_map() { "{" } else { "[" });
            for (index, (key, child, own)) in children(node, look).enumerate() {
                self.text.push_str(if index > 0 { "," } else { "" });
                key.into_iter().for_each(|key| self.key(key, own));
                self.inline(child, own, indent, true);
            }
            self.text.push(if node.is_map() { '}' } else { ']' });
        }
        look.beside.iter().for_each(|comment| self.word(comment));
    }

    fn scalar(&mut self, scalar: &Scalar, look: &Look, indent: usize, context: Context) {
        let text = scalar.text.as_str();
        let looks = Tag::of(&scalar.text);
        // A replaced value keeps the type of the old one, which is spelled out where the text does not show it.
        let needed_tag = match scalar.tag {
            tag if tag == looks => None,
            Tag::Unset | Tag::Str => None,
            Tag::Int => Some("!!int"),
            Tag::Float => Some("!!float"),
            Tag::Bool => Some("!!bool"),
            Tag::Null => Some("!!null"),
            Tag::Timestamp => Some("!!timestamp"),
        };
        self.properties(look, needed_tag);
        let wanted = match scalar.style {
            Style::Plain if text.contains('\n') => Style::Literal,
            Style::Plain if scalar.tag == Tag::Str && looks != Tag::Str && look.tag.is_none() => Style::Double,
            style => style,
        };
        match possible(wanted, text, context) {
            Style::Plain if text.is_empty() => {}
            Style::Plain => self.word(text),
            Style::Single => self.word(&format!("'{}'", spread(&text.replace('\'', "''"), indent))),
            Style::Double => self.word(&double_quoted(text)),
            style => return self.block_scalar(text, style, look, indent),
        }
        look.beside.iter().for_each(|comment| self.word(comment));
    }

    fn block_scalar(&mut self, text: &str, style: Style, look: &Look, indent: usize) {
        let ending = match text.strip_suffix('\n') {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+",
            Some(_) => "",
        };
        let mark = if style == Style::Literal { '|' } else { '>' };
        self.word(&format!("{mark}{}{ending}", if text.starts_with([' ', '\n']) { "2" } else { "" }));
        look.beside.iter().for_each(|comment| self.word(comment));
        self.text.push('\n');
        let is_flush = |line: &str| !line.starts_with([' ', '\t', '\n']);
        let doubles_breaks = style == Style::Folded && is_flush(text.trim_start_matches('\n'));
        for line in text.split_inclusive('\n') {
            self.text.push_str(&" ".repeat(if line == "\n" { 0 } else { indent }));
            self.text.push_str(line);
            if doubles_breaks && is_flush(line) && line.ends_with('\n') {
                self.text.push('\n');
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Block,
    Brackets,
    Key,
}

fn is_printable(c: char) -> bool {
    matches!(c, '\t' | '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

/// The style nearest to `wanted` that can hold the text.
fn possible(wanted: Style, text: &str, context: Context) -> Style {
    let needs_escapes = !text.chars().all(is_printable) || text.contains(" \n");
    match wanted {
        _ if needs_escapes => Style::Double,
        Style::Literal | Style::Folded if context == Context::Block && !text.is_empty() && !text.ends_with(' ') => {
            wanted
        }
        Style::Plain | Style::Single if text.contains('\t') || text.contains("\n ") => Style::Double,
        Style::Plain if can_be_bare(text, context) => Style::Plain,
        Style::Plain | Style::Single => Style::Single,
        _ => Style::Double,
    }
}

fn can_be_bare(text: &str, context: Context) -> bool {
    let spaced = format!("{text} ");
    let starts_as_syntax = text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "---", "..."].iter().any(|start| spaced.starts_with(start));
    let holds_syntax = spaced.contains(": ") || text.contains(" #") || text.ends_with(' ');
    let breaks_brackets = context == Context::Brackets && text.contains([',', '?', ':', '[', ']', '{', '}']);
    !(starts_as_syntax || holds_syntax || breaks_brackets) && (context == Context::Block || !text.is_empty())
}

/// Between single quotes, a run of line breaks is written with one more.
fn spread(text: &str, indent: usize) -> String {
    let mut spread = String::new();
    for line in text.split_inclusive('\n') {
        if !spread.is_empty() && line != "\n" {
            spread.push_str(&" ".repeat(indent));
        }
        spread.extend([line, if line.len() > 1 && line.ends_with('\n') { "\n" } else { "" }]);
    }
    spread
}

fn double_quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match ("\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\".find(c), c as u32) {
        (Some(at), _) => format!("\\{}", &"0abtnvfre\"\\"[at..=at]),
        _ if is_printable(c) => c.to_string(),
        (_, code @ ..=0xff) => format!("\\x{code:02X}"),
        (_, code @ ..=0xffff) => format!("\\u{code:04X}"),
        (_, code) => format!("\\U{code:08X}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
