//! The user's own settings: theme, keys and mouse.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::files::{Entry, File, Files, read_following, resolve};
use crate::trace::{Code, Place, Problem, Result};
use crate::yaml::{Dialect, Node, load};

const FILE_NAME: &str = "config.yaml";
const VERSION: u32 = 1;

/// Names are kept with their places: the explorer knows which are valid, and says where one is not.
#[derive(Clone, Debug, Default)]
pub struct UserSettings {
    pub theme: Option<Word>,
    pub mouse: Option<bool>,
    /// Each action that is remapped, with all its keys.
    pub keys: Vec<(Word, Vec<Word>)>,
    /// The files in `themes/`, beside the settings.
    pub themes: Vec<File>,
}

#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    pub at: Option<Place>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Stored {
    version: Option<u32>,
    theme: Option<String>,
    mouse: Option<bool>,
    #[serde(rename = "keys")]
    _keys: Option<std::collections::BTreeMap<String, IgnoredAny>>,
}

/// `$OVERLENS_CONFIG_DIR`, or `overlens` in the platform's config folder.
pub fn config_dir() -> Option<PathBuf> {
    match std::env::var_os("OVERLENS_CONFIG_DIR").filter(|dir| !dir.is_empty()) {
        Some(dir) => std::path::absolute(dir).ok(),
        None => Some(etcetera::choose_base_strategy().ok()?.config_dir().join("overlens")),
    }
}

impl UserSettings {
    pub fn read(files: &dyn Files, dir: &Path) -> Result<Self> {
        let Ok(dir) = resolve(files, dir).map(|found| found.path) else { return Ok(Self::default()) };
        let themes = theme_files(files, &dir.join("themes"))?;
        let path = dir.join(FILE_NAME);
        if files.entry(&path) == Entry::Missing {
            return Ok(Self { themes, ..Self::default() });
        }
        let file = read_following(files, &path)?;
        let stored: Stored = super::parse(&file)?;
        let root = load(&file, Dialect::Specification)?.into_iter().next().unwrap_or(Node::null(None));
        let place_of = |key| root.get(key).and_then(|node| node.at);
        if stored.version.is_some_and(|version| version > VERSION) {
            return Err(Problem::error(
                Code::Settings,
                format!("this overlens reads settings up to version {VERSION}"),
            )
            .at(place_of("version"))
            .hint("upgrade overlens"));
        }
        let word = |node: &Node| Word { text: node.text().to_owned(), at: node.at };
        let keys = root.get("keys").map_or(&[][..], Node::entries).iter().map(|entry| {
            let keys = match &entry.value {
                none if none.is_empty() => Vec::new(),
                list if list.is_list() => list.items().iter().map(word).collect(),
                one => vec![word(one)],
            };
            (Word { text: entry.key.text.to_string(), at: entry.key.at }, keys)
        });
        let theme = stored.theme.map(|text| Word { text, at: place_of("theme") });
        Ok(Self { theme, mouse: stored.mouse, keys: keys.collect(), themes })
    }
}

fn theme_files(files: &dyn Files, dir: &Path) -> Result<Vec<File>> {
    let listing = resolve(files, dir).and_then(|found| files.list(&found.path)).unwrap_or_default();
    let paths = listing.iter().map(|(name, _)| dir.join(name));
    let is_yaml = |path: &PathBuf| path.extension().is_some_and(|end| end == "yaml" || end == "yml");
    paths.filter(is_yaml).map(|path| read_following(files, &path)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::Memory;

    fn read(fixture: &str) -> Result<UserSettings> {
        UserSettings::read(&Memory::fixture(fixture), Path::new("/repo"))
    }

    #[test]
    fn an_action_takes_one_key_several_or_none() {
        let settings = read("#: config.yaml\nkeys:\n  quit: x\n  up: [1, ctrl-p]\n  help: []\n").unwrap();
        let keys = settings.keys.iter().map(|(_, keys)| keys.iter().map(|key| key.text.as_str()).collect::<Vec<_>>());
        assert_eq!(keys.collect::<Vec<_>>(), [vec!["x"], vec!["1", "ctrl-p"], vec![]]);
    }

    #[test]
    fn a_typo_names_its_line_and_the_nearest_key() {
        let problem = read("#: config.yaml\nmouse: false\nthem: light\n").unwrap_err();
        assert_eq!(problem.place.unwrap().line, 2);
        assert_eq!(problem.hints, ["did you mean `theme`?"]);
    }
}
