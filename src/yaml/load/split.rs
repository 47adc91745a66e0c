//! Cutting a stream into pieces that can be read on their own.

use super::{Dialect, Origin};
use crate::trace::{Code, Problem, Result};

pub(super) fn pieces(text: &str, origin: Origin, dialect: Dialect) -> Result<Vec<(&str, Origin)>> {
    let has_directives = || text.starts_with('%') || text.contains("\n%");
    if dialect == Dialect::FirstDocument || (!dialect.is_of_kustomize() && has_directives()) {
        return Ok(vec![(text, origin)]);
    }
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut origin = origin;
    for newline in memchr::memmem::find_iter(text.as_bytes(), "\n---") {
        // A divider right after another, or on the last line with no newline, is left to the parser.
        let Some((rest_of_line, _)) = text[newline + 4..].split_once('\n').filter(|_| newline >= start) else {
            continue;
        };
        let piece = &text[start..=newline];
        let lines = memchr::memchr_iter(b'\n', piece.as_bytes()).count() as u32;
        let bare = rest_of_line.trim().is_empty() || rest_of_line.trim().starts_with('#');
        if !dialect.is_of_kustomize() && (!bare || rest_of_line.starts_with('#')) {
            continue;
        }
        if !bare {
            return Err(Problem::error(Code::YamlSyntax, "only a comment may follow `---` on its line")
                .at(origin.place(lines, 3))
                .hint("use exactly three dashes, and start the document on the next line"));
        }
        pieces.push((piece, origin));
        origin = origin.after_lines(lines + 1);
        start = newline + rest_of_line.len() + 5;
    }
    pieces.push((&text[start..], origin));
    Ok(pieces)
}
