//! Masking by value, for all text on its way out of the program.
//!
//! Masking a tree hides a secret where it stands. But a secret can also become a name, a key or part of a message, so
//! every render tells the [`Redactor`] its secrets, and the terminal and the screen get no text that has not passed it.

use std::borrow::Cow;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use indexmap::IndexMap;
use memchr::memmem;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::words::{Strictness, parts};
use super::{MASK, SHORTEST_PART, SecretFiles, Zone, decoded, is_legal_key, is_made_from_secret, is_secret_object};
use crate::files::File;
use crate::objects::Object;
use crate::trace::{FileId, Problem};
use crate::yaml::{Entry, Node, Segment};

/// The secrets that renders have met so far.
#[derive(Default)]
pub struct Redactor(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// Each with whether it also stands in the open, once that has been asked.
    secrets: IndexMap<String, Option<bool>>,
    /// Finds `secrets`, unless more have come since.
    finder: Option<AhoCorasick>,
    /// The latest version of every file that was read, and the one before.
    files: FxHashMap<FileId, File>,
    earlier_files: FxHashMap<FileId, File>,
    secret_files: SecretFiles,
    /// The files that `secret_files` has yet to look through.
    unlisted: FxHashMap<FileId, File>,
}

impl Redactor {
    /// Notes the files that a render read. A word that they spell outside any Secret is no secret.
    pub fn note_files(&self, files: &[&File]) {
        let mut known = self.0.lock();
        for file in files {
            // What a program printed has no path, and may well hold a copy of a secret.
            if known.files.get(&file.id) == Some(file) || !file.id.path().is_absolute() {
                continue;
            }
            known.unlisted.insert(file.id, (*file).clone());
            if let Some(earlier) = known.files.insert(file.id, (*file).clone()) {
                known.earlier_files.insert(file.id, earlier);
            }
        }
        if !known.unlisted.is_empty() {
            known.secrets.values_mut().for_each(|is_open| _ = is_open.take_if(|is_open| !*is_open));
        }
    }

    /// Learns every value that the Secrets among `objects` ever held, and the names that were made from secrets.
    pub fn learn_objects<'a>(&self, objects: impl IntoIterator<Item = &'a Object>) {
        let mut found = Vec::new();
        let mut secrets = Vec::new();
        for object in objects.into_iter().filter(|object| !object.is_known_harmless()) {
            let counts_before = (found.len(), secrets.len());
            if is_secret_object(object.root()) {
                collect(object.root(), Zone::Open, &mut found);
                secrets.push(object);
            }
            let names = ["name", "namespace"].into_iter().filter_map(|key| object.root().dig(&["metadata", key]));
            for name in names.flat_map(Node::versions).filter(|name| is_made_from_secret(name)) {
                found.extend(parts(name.text(), Strictness::All));
            }
            if (found.len(), secrets.len()) == counts_before {
                object.note_harmless();
            }
        }
        let mut known = self.0.lock();
        known.secret_files.add_objects(secrets);
        known.add(found);
    }

    /// Learns a value that no object holds, such as one of a decrypted file.
    pub fn learn_value(&self, value: &str) {
        self.0.lock().add(forms(value));
    }

    /// Learns what a failure may quote. It has no objects, so the layout of its files must tell what is secret.
    pub fn learn_failure(&self, problem: &Problem, files: &[&File]) {
        let files: FxHashMap<_, _> = files.iter().map(|file| (file.id, (*file).clone())).collect();
        let mut secret_files = SecretFiles::default();
        secret_files.add_listings(&files);
        let mut found = Vec::new();
        for file in files.values() {
            let text = file.lossy_text();
            let lines: Vec<_> = text.lines().collect();
            for (index, hidden) in secret_files.cuts(file.id, &lines).hidden(&lines) {
                if is_published_by_argo(&lines, index) {
                    continue;
                }
                found.extend(forms(hidden));
                if problem.place.is_some_and(|at| at.file == file.id && at.line as usize == index + 1) {
                    found.extend(parts(hidden, Strictness::All));
                }
            }
        }
        self.0.lock().add(found);
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().secrets.is_empty()
    }

    /// `text` with every known secret masked.
    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut ranges = self.0.lock().find_in(text);
        if ranges.is_empty() {
            return text.into();
        }
        ranges.sort_by_key(|range| range.start);
        let mut shown = String::with_capacity(text.len());
        let mut done = 0;
        for range in ranges {
            if range.start >= done {
                shown += &text[done..range.start];
                shown += MASK;
            }
            done = done.max(range.end);
        }
        (shown + &text[done..]).into()
    }
}

impl Known {
    fn add(&mut self, secrets: Vec<String>) {
        for secret in secrets {
            if !self.secrets.contains_key(&secret) {
                self.secrets.insert(secret, None);
                self.finder = None;
            }
        }
    }

    fn find_in(&mut self, text: &str) -> Vec<Range<usize>> {
        if self.secrets.is_empty() || text.len() < SHORTEST_PART {
            return Vec::new();
        }
        if self.finder.is_none() {
            self.finder = AhoCorasick::builder().ascii_case_insensitive(true).build(self.secrets.keys()).ok();
        }
        // With too many secrets to search for, nothing can be shown to be free of them.
        let Some(finder) = &self.finder else { return Vec::from_iter(Some(0..text.len())) };
        let word_length = |rest: &str| rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len());
        let mut found: Vec<_> = finder
            .find_overlapping_iter(text)
            .map(|hit| (hit.pattern().as_usize(), hit.start()..hit.end() + word_length(&text[hit.end()..])))
            .collect();

        // A text that was shortened to fit may hold only one end of a secret.
        for (at, ellipsis) in text.match_indices('…') {
            let head = &text[text[..at].trim_end_matches(char::is_alphanumeric).len()..at];
            let after = at + ellipsis.len();
            let tail = &text[after..after + word_length(&text[after..])];
            for (index, secret) in self.secrets.keys().enumerate() {
                if head.len() >= SHORTEST_PART && secret.starts_with(head) {
                    found.push((index, at - head.len()..at));
                }
                if tail.len() >= SHORTEST_PART && secret.ends_with(tail) {
                    found.push((index, after..after + tail.len()));
                }
            }
        }
        found.into_iter().filter(|(index, _)| !self.is_open(*index)).map(|(_, range)| range).collect()
    }

    /// Whether a path, or a line that may be shown, spells the secret too: as a host name or a user's name often is.
    fn is_open(&mut self, index: usize) -> bool {
        if let Some(answer) = self.secrets[index] {
            return answer;
        }
        self.secret_files.add_listings(&std::mem::take(&mut self.unlisted));
        let secret = self.secrets.get_index(index).map_or("", |(secret, _)| secret);
        let finder = memmem::Finder::new(secret);
        let shows_it = |file: &File| {
            let text = file.lossy_text();
            let lines: Vec<_> = text.lines().collect();
            let cuts = self.secret_files.cuts(file.id, &lines);
            lines.iter().enumerate().any(|(at, line)| line.contains(secret) && cuts.apply(at, line).contains(secret))
        };
        let answer = self.files.values().chain(self.earlier_files.values()).any(|file| {
            file.id.path().to_string_lossy().contains(secret) || (finder.find(&file.bytes).is_some() && shows_it(file))
        });
        self.secrets[index] = Some(answer);
        answer
    }
}

/// The parts of a value as it is, decoded, and encoded.
fn forms(value: &str) -> Vec<String> {
    let mut found = parts(value, Strictness::Distinctive);
    match decoded(value.trim()) {
        Some(plain) => found.extend(parts(&plain, Strictness::Distinctive)),
        None if value.len() >= SHORTEST_PART => found.extend(parts(&STANDARD.encode(value), Strictness::Distinctive)),
        None => {}
    }
    found
}

/// Argo CD keeps clusters and repositories in Secrets, and copies these parts of them into every Application.
const PUBLISHED_BY_ARGO: [&str; 4] = ["name", "server", "project", "url"];

const ARGO_SECRET_LABEL: &str = "argocd.argoproj.io/secret-type";

fn is_argo_secret(node: &Node) -> bool {
    node.dig(&["metadata", "labels", ARGO_SECRET_LABEL]).is_some()
}

/// The same for a line of a file that may not parse.
fn is_published_by_argo(lines: &[&str], index: usize) -> bool {
    let key = lines[index].split(':').next().unwrap_or_default().trim();
    let is_inside = |line: &&&str| !line.starts_with("---");
    let before = lines[..index].iter().rev().take_while(is_inside);
    let mut document = before.chain(lines[index..].iter().take_while(is_inside));
    PUBLISHED_BY_ARGO.contains(&key) && document.any(|line| line.contains(ARGO_SECRET_LABEL))
}

fn collect(node: &Node, zone: Zone, found: &mut Vec<String>) {
    if zone == Zone::Secret {
        found.extend(node.versions().flat_map(|version| forms(version.text())));
    }
    for entry in node.entries() {
        if zone == Zone::Secret && is_stray_key(entry) {
            found.extend(parts(&entry.key.text, Strictness::Distinctive));
        }
        let below = zone.below(node, &entry.key.text);
        if zone != below && is_argo_secret(node) {
            let kept =
                entry.value.entries().iter().filter(|inner| !PUBLISHED_BY_ARGO.contains(&inner.key.text.as_str()));
            collect(&Node::map(kept.cloned().collect(), None), below, found);
            continue;
        }
        if zone == Zone::Secret {
            // A Secret's value is never a map, so these keys are text that slipped.
            found.extend(entry.value.entries().iter().flat_map(|inner| forms(&inner.key.text)));
        }
        collect(&entry.value, below, found);
    }
    node.items().iter().for_each(|item| collect(item, zone, found));
    for removal in node.removals() {
        if let Segment::Key(key) = &removal.segment {
            collect(&removal.node, zone.below(node, key), found);
        }
    }
}

/// Whether a key of a Secret's data is really a line of some value: no key may be spelled so, or it has no value.
fn is_stray_key(entry: &Entry) -> bool {
    // The second is the `=` that is left of a line of base64 that ends in two.
    !is_legal_key(&entry.key.text) || entry.value.is_null() || ["", "PQ=="].contains(&entry.value.text())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::{Dialect, load};

    #[test]
    fn a_secret_is_masked_in_any_text_unless_the_files_also_spell_it_in_the_open() {
        let secret = File::new(FileId::new("/r/s.yaml"), "kind: Secret\nstringData:\n  a: Zq7hunterBBB\n  b: pg16db\n");
        let open = File::new(FileId::new("/r/db.yaml"), "kind: Service\nmetadata: {name: pg16db}\n");
        let redactor = Redactor::default();
        redactor.note_files(&[&secret, &open]);
        redactor.learn_objects(&[Object::new(load(&secret, Dialect::Standard).unwrap().remove(0), secret.id)]);
        let shown = redactor.redact("x-zq7hunterbbb-y WnE3aHVudGVyQkJC Zq7hunt… …nterBBB pg16db").replace(MASK, "#");
        assert_eq!(shown, "x-#-y # #… …# pg16db");
    }
}
