//! The `$(NAME)` syntax, which kustomize took from Kubernetes.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// `$$`, which stands for one `$`.
    Escape,
    /// The text between `$(` and the first `)`.
    Reference(&'a str),
}

impl<'a> Piece<'a> {
    pub fn reference(self) -> Option<&'a str> {
        match self {
            Self::Reference(name) => Some(name),
            _ => None,
        }
    }
}

/// The names that a text refers to, in order.
pub fn references(text: &str) -> impl Iterator<Item = &str> {
    pieces(text).filter_map(Piece::reference)
}

/// The names that follow an escape, as in `$$(NAME)`.
pub fn escaped_references(text: &str) -> impl Iterator<Item = &str> {
    let after_escapes = pieces(text).zip(pieces(text).skip(1)).filter(|(first, _)| *first == Piece::Escape);
    after_escapes.filter_map(|(_, next)| match next {
        Piece::Text(text) => Some(text.strip_prefix('(')?.split_once(')')?.0),
        _ => None,
    })
}

pub fn pieces(mut text: &str) -> impl Iterator<Item = Piece<'_>> {
    // Searching the whole rest for a `)` at each unclosed `$(` would be quadratic.
    let from_last_close = text.len() - text.rfind(')').unwrap_or(0);
    std::iter::from_fn(move || {
        let inside = text.strip_prefix("$(").filter(|_| text.len() > from_last_close);
        let (piece, length) = if text.starts_with("$$") {
            (Piece::Escape, 2)
        } else if let Some((name, _)) = inside.and_then(|rest| rest.split_once(')')) {
            (Piece::Reference(name), name.len() + 3)
        } else {
            let first = text.chars().next()?.len_utf8();
            let length = text[first..].find('$').map_or(text.len(), |at| first + at);
            (Piece::Text(&text[..length]), length)
        };
        text = &text[length..];
        Some(piece)
    })
}
