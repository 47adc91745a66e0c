//! The user's settings, the environment and the flags, resolved.

use super::keys::Keymap;
use super::theme::{COLOURLESS, Theme};
use crate::files::Disk;
use crate::settings::user::{UserSettings, config_dir};
use crate::trace::{OrAt, Result};

pub struct Preferences {
    pub(super) themes: Vec<Theme>,
    /// The position of the theme in use.
    pub(super) theme: usize,
    pub(super) keys: Keymap,
    pub mouse: bool,
    /// Whether secret values may show.
    pub reveal: bool,
}

impl Preferences {
    /// `theme` is the one named on the command line, which alone wins over NO_COLOR.
    pub fn load(theme: Option<&str>) -> Result<Self> {
        let variable = |name| std::env::var(name).unwrap_or_default();
        let settings = config_dir().map(|dir| UserSettings::read(&Disk, &dir)).transpose()?.unwrap_or_default();
        let mut preferences = Self::of(&settings)?;
        let unasked = match variable("TERM").as_str() {
            _ if !variable("NO_COLOR").is_empty() => Some(COLOURLESS),
            "linux" | "vt100" | "vt220" | "ansi" if settings.theme.is_none() => Some("terminal"),
            _ => None,
        };
        if let Some(name) = theme.or(unasked) {
            preferences.theme = Theme::position(&preferences.themes, name)?;
        }
        if !matches!(variable("COLORTERM").as_str(), "truecolor" | "24bit") && !cfg!(windows) {
            preferences.themes.iter_mut().for_each(Theme::reduce_colours);
        }
        // From here on the theme decides; crossterm's own handling of NO_COLOR would drop bold and reverse too.
        crossterm::style::force_color_output(true);
        Ok(preferences)
    }

    pub(super) fn of(settings: &UserSettings) -> Result<Self> {
        let themes = Theme::all(&settings.themes)?;
        let theme = settings.theme.as_ref().map(|name| Theme::position(&themes, &name.text).or_at(name.at));
        let theme = theme.transpose()?.unwrap_or(0);
        let keys = Keymap::new(&settings.keys)?;
        Ok(Self { themes, theme, keys, mouse: settings.mouse.unwrap_or(true), reveal: false })
    }
}
