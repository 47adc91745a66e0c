//! Shortening a name so that it keeps what tells it from the names around it.

use super::row::{fit, fit_middle, width};

const FOLDER_ENDS: [char; 2] = ['/', ':'];
const WORD_ENDS: [char; 6] = ['/', ':', '-', '.', '_', '@'];

/// At most `room` columns. What `name` shares with a neighbour goes first: its leading folders, then its ending, then
/// its leading words.
pub fn fit_among(name: &str, neighbours: &[&str], room: usize) -> String {
    if width(name) <= room {
        return name.to_owned();
    }
    let others = || neighbours.iter().filter(|other| **other != name);
    let ends: Vec<usize> = name.match_indices(WORD_ENDS).map(|(at, _)| at).filter(|at| at + 1 < name.len()).collect();
    let shared_starts = || ends.iter().copied().filter(|at| others().any(|other| other.starts_with(&name[..=*at])));
    let shared_endings = ends.iter().rev().copied().filter(|at| others().any(|other| other.ends_with(&name[*at..])));

    let cut = |start: usize, end: usize| {
        let dots = |is_cut: bool| if is_cut { "…" } else { "" };
        format!("{}{}{}", dots(start > 0), &name[start..end], dots(end < name.len()))
    };
    let mut start = 0;
    let mut end = name.len();
    let is_long = |start, end| width(&cut(start, end)) > room;
    for at in shared_starts().filter(|at| name[*at..].starts_with(FOLDER_ENDS)) {
        if is_long(start, end) {
            start = at;
        }
    }
    for at in shared_endings.filter(|at| *at > start) {
        if is_long(start, end) {
            end = at + 1;
        }
    }
    for at in shared_starts() {
        if at > start && at + 2 < end && is_long(start, end) {
            start = at;
        }
    }
    if end < name.len() { fit(&cut(start, end), room) } else { fit_middle(&cut(start, end), room) }
}

/// A kind of three words or more goes by its initials, as CRD and PVC do. One of two words keeps the second.
pub fn fit_kind(kind: &str, room: usize) -> String {
    let initials: String = kind.chars().filter(char::is_ascii_uppercase).collect();
    let (first, last) = kind.split_at(kind.rfind(|c: char| c.is_ascii_uppercase()).unwrap_or(0));
    match room.checked_sub(width(last)) {
        _ if width(kind) <= room => kind.to_owned(),
        _ if initials.len() >= 3 => initials,
        Some(left) if left >= 2 && !first.is_empty() => fit(first, left) + last,
        _ => fit(kind, room),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_loses_what_its_neighbours_share() {
        let cut = |name, neighbour, room| fit_among(name, &[neighbour], room);
        assert_eq!(cut("components/inject-namespace", "components/inject-repo", 20), "…/inject-namespace");
        assert_eq!(cut("components/inject-namespace", "components/inject-repo", 12), "…-namespace");
        assert_eq!(cut("apps/billing/overlays/prod", "apps/web/overlays/prod", 12), "…/billing/…");
        assert_eq!(cut("notebooks.kubeflow.org", "profiles.kubeflow.org", 12), "notebooks.…");
        assert_eq!(cut("registry.example/shop/web:1.5.0", "registry.example/shop/web:1.4.2", 12), "…/web:1.5.0");
        assert_eq!(cut("inject-repo-details", "other", 11), "injec…tails");
        assert_eq!(cut("short", "shorter", 5), "short");
    }

    #[test]
    fn a_kind_keeps_what_tells_it_apart() {
        assert_eq!(fit_kind("ApplicationSet", 10), "Applic…Set");
        assert_eq!(fit_kind("CustomResourceDefinition", 10), "CRD");
        assert_eq!(fit_kind("Kustomization", 10), "Kustomiza…");
    }
}
