//! The `$(NAME)` syntax, which kustomize took from Kubernetes.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// `$$`, which stands for one `$`.
    Escape,
    /// The text between `$(` and the first `)`.
    Reference(&'a str),
}

pub fn pieces(mut text: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let (piece, length) = if text.starts_with("$$") {
            (Piece::Escape, 2)
        } else if let Some((name, _)) = text.strip_prefix("$(").and_then(|rest| rest.split_once(')')) {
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
