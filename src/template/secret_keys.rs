//! Following a secret that a template uses as a key.

use super::{GoValue, Origin, Run, Trace, TracedText};

impl Run<'_> {
    /// To be called for each key that a template puts into a map.
    pub(super) fn note_key(&mut self, key: &GoValue) {
        if key.origin.position().is_some() {
            return;
        }
        let origin = self.origin_of(key);
        let is_secret = self.trace.roots(origin).inputs.iter().any(|(id, _)| self.trace.describe(*id).is_secret);
        if is_secret && !key.str().is_empty() && self.trace.secret_key(key.str()).is_none() {
            self.trace.secret_keys.push((key.str().into(), origin));
        }
    }
}

impl Trace {
    pub(super) fn secret_key(&self, key: &str) -> Option<Origin> {
        self.secret_keys.iter().find(|(known, _)| known == key).map(|(_, origin)| *origin)
    }

    /// The origins of the secret keys that a text spells.
    pub(super) fn secret_keys_in(&self, text: &str) -> impl Iterator<Item = Origin> {
        self.secret_keys.iter().filter(move |(key, _)| text.contains(key.as_str())).map(|(_, origin)| *origin)
    }

    /// The parts of an output that were made from secrets. One that stands as a key has no history to be masked by.
    pub fn secrets_in(&self, text: &TracedText) -> Vec<String> {
        let pieces = text.pieces_in(0..text.len()).filter(|(_, piece)| self.is_secret(&self.roots_of(*piece)));
        let keys = self.secret_keys.iter().map(|(key, _)| key.to_string());
        pieces.map(|(range, _)| text.as_str()[range].to_owned()).chain(keys).collect()
    }
}
