//! Source lines as a render read them, masked and safe to print.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use unicode_width::UnicodeWidthStr;

use crate::exec::redact_credentials;
use crate::files::{File, Reads, has_extension};
use crate::render::Render;
use crate::secrets::{Cuts, SecretFiles};
use crate::trace::{FileId, Place, escape_controls};

/// A longer line is clipped to about this many characters around the place.
const LONGEST_LINE: usize = 160;

#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    /// Each line with its number.
    pub lines: Vec<(u32, String)>,
    /// The number of the place's own line.
    pub line: u32,
    /// How many screen columns of that line come before the place, where its column is known.
    pub caret: Option<usize>,
}

/// The files of one render. It remembers what it worked out about each, so keep it for as long as the render.
#[derive(Default)]
pub struct Excerpts {
    files: FxHashMap<FileId, File>,
    reveal: bool,
    /// Holds what the objects told, until the first excerpt needs what the files tell too.
    from_objects: Mutex<SecretFiles>,
    secrets: OnceLock<SecretFiles>,
    texts: Mutex<FxHashMap<FileId, Arc<Text>>>,
}

struct Text {
    text: String,
    line_starts: Vec<usize>,
    cuts: Cuts,
}

impl Excerpts {
    pub fn new(render: &Render, reveal: bool) -> Self {
        let mut excerpts = Self::of_reads(&render.reads, reveal);
        if let Ok(output) = &render.outcome {
            let removed = output.removed.iter().map(|removed| &removed.object);
            excerpts.from_objects.get_mut().add_objects(output.objects.iter().chain(removed));
        }
        excerpts
    }

    /// For work that has no objects to tell where its secrets came from.
    pub fn of_reads(reads: &Reads, reveal: bool) -> Self {
        Self {
            files: reads.files().into_iter().map(|file| (file.id, file.clone())).collect(),
            reveal,
            ..Self::default()
        }
    }

    /// For one of `files`, masked wherever any of them, or any of its `readers`, makes it a secret.
    pub fn of_file(id: FileId, files: &[&File], readers: &[&Render], reveal: bool) -> Self {
        let name = id.path().file_name().unwrap_or_default();
        let is_manifest = has_extension(id.path(), &["yaml", "yml"]);
        let spelled = name.to_string_lossy();
        // Only by its name can a manifest be handed to a Secret. Any other file may be, through a link.
        let matters = |file: &&&File| !is_manifest || file.id.path().ends_with(name) || file.mentions(&spelled);
        let files = files.iter().filter(matters).map(|file| (file.id, (*file).clone())).collect();
        let mut excerpts = Self { files, reveal, ..Self::default() };
        for output in readers.iter().filter_map(|render| render.outcome.as_ref().ok()) {
            let removed = output.removed.iter().map(|removed| &removed.object);
            excerpts.from_objects.get_mut().add_objects(output.objects.iter().chain(removed));
        }
        excerpts
    }

    pub fn line_count(&self, id: FileId) -> usize {
        self.text(id).map_or(0, |text| text.text.lines().count())
    }

    /// The line at `place`, with up to `before` lines above and `after` below. `None` where there is no such line.
    pub fn around(&self, place: Place, before: u32, after: u32) -> Option<Excerpt> {
        let line = place.known_line()?;
        let text = self.text(place.file)?;
        let shown = |number: u32| {
            let index = number as usize - 1;
            let whole = text.text[*text.line_starts.get(index)?..].lines().next()?;
            let shown = text.cuts.apply(index, whole);
            Some(if self.reveal { shown } else { redact_credentials(&shown).into_owned() })
        };
        let (own, caret) = clip(&shown(line)?, place.column.saturating_sub(1) as usize);
        let numbers = line.saturating_sub(before).max(1)..=line.saturating_add(after);
        let lines = numbers
            .map_while(|number| Some((number, if number == line { own.clone() } else { clip(&shown(number)?, 0).0 })));
        Some(Excerpt { lines: lines.collect(), line, caret: place.known_column().map(|_| caret) })
    }

    fn text(&self, id: FileId) -> Option<Arc<Text>> {
        if let Some(text) = self.texts.lock().get(&id) {
            return Some(text.clone());
        }
        let text = self.files.get(&id)?.lossy_text().into_owned();
        let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1);
        let line_starts = std::iter::once(0).chain(ends).collect();
        let cuts =
            if self.reveal { Cuts::default() } else { self.secrets().cuts(id, &text.lines().collect::<Vec<_>>()) };
        let text = Arc::new(Text { text, line_starts, cuts });
        self.texts.lock().insert(id, text.clone());
        Some(text)
    }

    fn secrets(&self) -> &SecretFiles {
        self.secrets.get_or_init(|| {
            let mut secrets = std::mem::take(&mut *self.from_objects.lock());
            secrets.add_listings(&self.files);
            secrets
        })
    }
}

/// The part of a line around a character, escaped, and the screen column of that character in it.
fn clip(line: &str, focus: usize) -> (String, usize) {
    let length = line.chars().count();
    let focus = focus.min(length);
    let start = if length > LONGEST_LINE && focus > LONGEST_LINE / 2 { focus - LONGEST_LINE / 4 } else { 0 };
    let end = length.min(start + LONGEST_LINE);
    let part = |from: usize, to: usize| {
        escape_controls(&line.chars().skip(from).take(to - from).collect::<String>()).into_owned()
    };
    let ellipsis = |clipped: bool| if clipped { "…" } else { "" };
    let head = format!("{}{}", ellipsis(start > 0), part(start, focus));
    (format!("{head}{}{}", part(focus, end), ellipsis(end < length)), head.width())
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::files::{Files, Memory, Reader};

    fn line(fixture: &str, name: &str, line: u32, column: u32) -> (String, Option<usize>) {
        let files = Memory::fixture(fixture);
        let reader = Reader::new(&files);
        for (name, _) in files.list(Path::new("/repo")).unwrap().iter() {
            reader.read(&Path::new("/repo").join(name)).unwrap();
        }
        let place = Place::new(FileId::new(format!("/repo/{name}")), line, column);
        let mut excerpt = Excerpts::of_reads(&reader.finish(), false).around(place, 0, 0).unwrap();
        (excerpt.lines.remove(0).1, excerpt.caret)
    }

    #[test]
    fn the_caret_allows_for_escapes_wide_characters_and_clipping() {
        assert_eq!(line("#: a\n\t界: x\r\n", "a", 1, 5), ("\\t界: x".into(), Some(6)));
        let (shown, caret) = line(&format!("#: a\n{}X{}\n", "a".repeat(5000), "b".repeat(5000)), "a", 1, 5001);
        assert_eq!(shown.chars().nth(caret.unwrap()), Some('X'));
        assert_eq!(shown.chars().count(), LONGEST_LINE + 2);
    }

    #[test]
    fn files_that_feed_a_secret_are_masked_with_no_render() {
        let fixture = "#: kustomization.yaml\nsecretGenerator:\n- envs: [s.env]\n  files: [key=id]\n\
            configMapGenerator:\n- envs: [c.env]\npatches:\n- {path: ops.yaml, target: {kind: Secret}}\n\
            #: s.env\nA=x\n#: c.env\nA=x\n#: id\nx\n#: ops.yaml\n- value: x\n";
        let shown = ["s.env", "c.env", "id", "ops.yaml"].map(|name| line(fixture, name, 1, 1).0);
        assert_eq!(shown, ["A=••••••", "A=x", "••••••", "- value: ••••••"]);
    }
}
