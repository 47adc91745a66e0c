//! Which key does what.

mod key;
mod table;

pub use key::Key;
pub use table::{Action, BINDINGS, Binding};

use super::pane::PaneId;
use crate::settings::user::Word;
use crate::trace::{Code, Problem, Result, nearest};

/// The keys of each action, in the order of the table.
pub struct Keymap(Vec<Vec<Key>>);

impl Keymap {
    /// The table with the user's changes. A key given to one action is taken from any other that it would clash with.
    pub fn new(changes: &[(Word, Vec<Word>)]) -> Result<Self> {
        let defaults = |binding: &Binding| binding.keys.iter().filter_map(|key| Key::parse(key)).collect();
        let mut all: Vec<Vec<Key>> = BINDINGS.iter().map(defaults).collect();
        for (name, keys) in changes {
            let binding =
                BINDINGS.iter().find(|binding| binding.name == name.text).ok_or_else(|| unknown_action(name))?;
            let keys = keys.iter().map(|key| Key::parse(&key.text).ok_or_else(|| unknown_key(key)));
            let keys: Vec<Key> = keys.collect::<Result<_>>()?;
            for other in BINDINGS.iter().filter(|other| other.overlaps(binding)) {
                all[other.action as usize].retain(|key| !keys.contains(key));
            }
            all[binding.action as usize] = keys;
        }
        Ok(Self(all))
    }

    pub fn action(&self, key: Key, pane: PaneId) -> Option<Action> {
        let bound = |binding: &&Binding| binding.works_in(pane) && self.keys(binding.action).contains(&key);
        BINDINGS.iter().find(bound).map(|binding| binding.action)
    }

    pub fn keys(&self, action: Action) -> &[Key] {
        &self.0[action as usize]
    }

    /// An action's first key, for text such as "press F to fetch".
    pub fn symbol(&self, action: Action) -> String {
        self.keys(action).first().map_or_else(|| format!("<{}>", action.binding().name), |key| key.symbol())
    }
}

fn unknown_action(name: &Word) -> Problem {
    let hint = match nearest(&name.text, BINDINGS.iter().map(|binding| binding.name)).first() {
        Some(near) => format!("did you mean `{near}`?"),
        None => "docs/keys.md lists the actions".into(),
    };
    Problem::error(Code::Settings, format!("`{}` is not an action", name.text)).at(name.at).hint(hint)
}

fn unknown_key(key: &Word) -> Problem {
    Problem::error(Code::Settings, format!("`{}` is not a key", key.text))
        .at(key.at)
        .hint("write a character, or a name such as enter, space, pagedown, f5, ctrl-x or alt-left")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remapped(action: &str, key: &str) -> Result<Keymap> {
        let word = |text: &str| Word { text: text.into(), at: None };
        Keymap::new(&[(word(action), vec![word(key)])])
    }

    #[test]
    fn every_key_reads_back_and_none_clash() {
        for (index, binding) in BINDINGS.iter().enumerate() {
            for key in binding.keys {
                assert_eq!(Key::parse(key).unwrap().to_string(), *key);
            }
            for other in &BINDINGS[..index] {
                assert_ne!(binding.name, other.name);
                let shared = binding.keys.iter().any(|key| other.keys.contains(key));
                assert!(!(shared && binding.overlaps(other)), "{} and {}", binding.name, other.name);
            }
        }
    }

    #[test]
    fn the_manual_lists_the_table() {
        let manual = include_str!("../../../docs/keys.md");
        let rows =
            manual.lines().skip_while(|line| *line != "## Keys").skip(1).take_while(|line| !line.starts_with("## "));
        let listed: Vec<_> = rows.filter(|line| line.starts_with("| `")).collect();
        let row = |binding: &Binding| {
            let panes: Vec<_> = binding.panes.iter().map(|pane| pane.name()).collect();
            let panes = if panes.is_empty() { "any".into() } else { panes.join(", ") };
            format!("| `{}` | {} | {panes} | `{}` |", binding.keys.join("` `"), binding.help, binding.name)
        };
        assert_eq!(listed, BINDINGS.iter().map(row).collect::<Vec<_>>());
    }

    #[test]
    fn a_remapped_key_leaves_its_old_action() {
        let keys = remapped("quit", "j").unwrap();
        let key = |text| Key::parse(text).unwrap();
        assert_eq!(keys.action(key("j"), PaneId::Yaml), Some(Action::Quit));
        assert_eq!(keys.action(key("q"), PaneId::Yaml), None);
        assert_eq!(keys.keys(Action::Down), [key("down")]);
    }

    #[test]
    fn mistakes_get_a_hint() {
        assert_eq!(remapped("serch", "x").err().unwrap().hints[0], "did you mean `search`?");
        assert_eq!(remapped("search", "control-x").err().unwrap().message, "`control-x` is not a key");
    }
}
