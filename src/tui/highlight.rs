//! Syntax colours, a line at a time: only what is on the screen is parsed, and a half-typed file colours as well as any.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::LazyLock;

use ratatui::style::Style;
use ratatui::text::Span;
use regex::Regex;
use tree_sitter::{Node, Parser};

use super::theme::Theme;

/// Past this a line is one long value.
const LONGEST_PARSED: usize = 512;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\([A-Za-z0-9_.\[\]-]+\)|\$\{[A-Za-z_][^}]*\}").expect("the pattern is valid"));

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new({
        let mut parser = Parser::new();
        // With no language it parses nothing, and lines keep one colour.
        let _ = parser.set_language(&tree_sitter_yaml::LANGUAGE.into());
        parser
    });
}

/// A line of YAML.
pub fn yaml(line: &str, theme: &Theme) -> Vec<Span<'static>> {
    let parsed = &line[..line.floor_char_boundary(LONGEST_PARSED)];
    let mut tokens = Vec::new();
    let tree = PARSER.with_borrow_mut(|parser| parser.parse(parsed, None));
    if let Some(tree) = &tree {
        collect(tree.root_node(), &mut tokens);
    }
    let mut spans = Vec::new();
    let mut done = 0;
    for (index, (range, kind)) in tokens.iter().enumerate() {
        let is_key = tokens.get(index + 1).is_some_and(|(_, next)| *next == ":");
        let style = match *kind {
            "comment" => theme.yaml_comment,
            ":" | "-" | "?" | "," | "[" | "]" | "{" | "}" | "|" | ">" | "---" | "block_scalar" => {
                theme.yaml_punctuation
            }
            _ if is_key => theme.yaml_key,
            "integer_scalar" | "float_scalar" => theme.yaml_number,
            "boolean_scalar" | "null_scalar" | "anchor" | "alias" | "tag" => theme.yaml_constant,
            _ => continue,
        };
        if let (Some(before), Some(token)) = (line.get(done..range.start), line.get(range.clone())) {
            spans.extend(string(before, theme));
            spans.push(Span::styled(token.to_owned(), style));
            done = range.end;
        }
    }
    spans.extend(string(&line[done..], theme));
    spans
}

/// Part of a string value, in which only references to variables stand out.
pub fn string(text: &str, theme: &Theme) -> Vec<Span<'static>> {
    let span = |text: &str, style: Style| (!text.is_empty()).then(|| Span::styled(text.to_owned(), style));
    let mut spans = Vec::new();
    let mut done = 0;
    for found in REFERENCE.find_iter(text) {
        spans.extend(span(&text[done..found.start()], theme.yaml_string));
        spans.extend(span(found.as_str(), theme.variable));
        done = found.end();
    }
    spans.extend(span(&text[done..], theme.yaml_string));
    spans
}

fn collect<'a>(node: Node<'a>, tokens: &mut Vec<(Range<usize>, &'a str)>) {
    let whole =
        matches!(node.kind(), "double_quote_scalar" | "single_quote_scalar" | "block_scalar" | "anchor" | "alias");
    if whole || node.child_count() == 0 {
        return tokens.push((node.byte_range(), node.kind()));
    }
    node.children(&mut node.walk()).for_each(|child| collect(child, tokens));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_values_and_references_differ_and_no_text_is_lost() {
        let theme = &Theme::all(&[]).unwrap()[0];
        let styled = |line, style| -> Vec<String> {
            let spans = yaml(line, theme);
            assert_eq!(spans.iter().map(|span| span.content.as_ref()).collect::<String>(), line);
            spans.into_iter().filter(|span| span.style == style).map(|span| span.content.into()).collect()
        };
        assert_eq!(styled("  - port: 80 # web", theme.yaml_key), ["port"]);
        assert_eq!(styled("  - port: 80 # web", theme.yaml_number), ["80"]);
        assert_eq!(styled("a: \"80\"", theme.yaml_number), [""; 0]);
        assert_eq!(styled("- --api=$(API):80", theme.variable), ["$(API)"]);
        assert_eq!(styled("  text: 'never closed é", theme.yaml_key), ["text"]);
    }
}
