//! What takes the keys for a moment: help, a search, a list to pick from, a question.

mod change;
mod consent;
mod finder;
mod help;
mod picker;

pub use change::{Change, Offer, Reply, Spot};
pub use consent::Consent;
use crossterm::event::KeyCode;
pub use help::Help;
pub use picker::{Pick, Picker};
use unicode_segmentation::UnicodeSegmentation;

use super::keys::Key;
use super::pane::{Cursor, Pane};

pub enum Popup {
    Help(Help),
    /// With the cursor as it was before, to go back to.
    Search(String, Cursor),
    Picker(Box<Picker>),
    Consent(Consent),
    Change(Box<Change>),
}

impl Popup {
    /// Its rows, if it has a box.
    pub fn list(&mut self) -> Option<&mut dyn Pane> {
        match self {
            Self::Help(help) => Some(help),
            Self::Picker(picker) => Some(&mut **picker),
            Self::Consent(consent) => Some(consent),
            Self::Change(change) => Some(&mut **change),
            Self::Search(..) => None,
        }
    }
}

/// Types a key into a line of text, and says whether it was a key for that.
pub fn type_into(text: &mut String, key: Key) -> bool {
    match key.typed() {
        Some(typed) => text.push(typed),
        None if key.code == KeyCode::Backspace || key.is_ctrl('h') => {
            text.truncate(text.grapheme_indices(true).next_back().map_or(0, |(at, _)| at));
        }
        None if key.is_ctrl('w') => text.truncate(text.trim_end().rfind(' ').map_or(0, |at| at + 1)),
        None if key.is_ctrl('u') => text.clear(),
        None => return false,
    }
    true
}
