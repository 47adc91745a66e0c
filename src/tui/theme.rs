//! Themes: YAML files that give a style to each named role.

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

use crate::files::File;
use crate::settings;
use crate::trace::{Code, FileId, Place, Problem, Result, Severity, nearest};

const VERSION: u32 = 1;
/// The theme that NO_COLOR asks for.
pub const COLOURLESS: &str = "mono";
const BUILT_IN: [(&str, &str); 5] = [
    ("dark", include_str!("../../themes/dark.yaml")),
    ("light", include_str!("../../themes/light.yaml")),
    ("high-contrast", include_str!("../../themes/high-contrast.yaml")),
    ("terminal", include_str!("../../themes/terminal.yaml")),
    (COLOURLESS, include_str!("../../themes/mono.yaml")),
];

macro_rules! roles {
    ($($(#[$doc:meta])* $role:ident $(or $former:literal)?,)*) => {
        #[derive(Clone, Debug, Default)]
        pub struct Theme {
            pub name: String,
            layers: Vec<Style>,
            $($(#[$doc])* pub $role: Style,)*
        }

        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
        struct Roles {
            $($(#[serde(alias = $former)])? $role: Option<Written>,)*
        }

        impl Theme {
            fn take(&mut self, roles: Roles) {
                $(self.$role = roles.$role.map_or(self.$role, |written| written.0);)*
            }

            fn styles_mut(&mut self) -> impl Iterator<Item = &mut Style> {
                [$(&mut self.$role,)*].into_iter().chain(&mut self.layers)
            }
        }
    };
}

roles! {
    /// Everything else is drawn over this, so it holds the background.
    text,
    muted,
    strong,
    accent,
    border,
    border_focused,
    /// The header and the footer.
    bar,
    badge,
    /// The cursor's row in the pane that has the focus.
    cursor,
    /// The cursor's row in any other pane.
    cursor_unfocused,
    search_match,
    /// A file and line.
    place,
    kind,
    ok,
    warning,
    error,
    /// A step that a later one overwrote.
    shadowed,
    yaml_key,
    yaml_string,
    yaml_number,
    yaml_constant,
    yaml_comment,
    yaml_punctuation,
    variable,
    added,
    removed,
    changed,
    /// An edit that a later line overrides.
    overridden or "masked",
    added_line,
    removed_line,
    added_word,
    removed_word,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Stored {
    version: Option<u32>,
    extends: Option<String>,
    roles: Roles,
    layers: Vec<Written>,
}

/// A style as in `bold yellow on #202020`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Written(Style);

impl TryFrom<String> for Written {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let colour = |word: &str| {
            word.parse::<Color>()
                .map_err(|_| format!("`{word}` is not a colour: write a name such as light-blue, #rrggbb or 0 to 255"))
        };
        let mut style = Style::new();
        let mut words = text.split_whitespace();
        while let Some(word) = words.next() {
            style = match word {
                "plain" => style,
                "bold" => style.add_modifier(Modifier::BOLD),
                "dim" => style.add_modifier(Modifier::DIM),
                "italic" => style.add_modifier(Modifier::ITALIC),
                "underline" => style.add_modifier(Modifier::UNDERLINED),
                "reverse" => style.add_modifier(Modifier::REVERSED),
                "strike" => style.add_modifier(Modifier::CROSSED_OUT),
                "on" => style.bg(colour(words.next().unwrap_or_default())?),
                _ => style.fg(colour(word)?),
            };
        }
        Ok(Self(style))
    }
}

impl Theme {
    /// The built-in themes, then the user's. A user's file with a built-in name changes that theme.
    pub fn all(users: &[File]) -> Result<Vec<Self>> {
        let built_in = BUILT_IN.map(|(name, text)| File::new(FileId::new(format!("{name}.yaml")), text));
        let mut themes: Vec<Self> = Vec::new();
        for (index, file) in built_in.iter().chain(users).enumerate() {
            let name = file.id.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let (stored, whole): (Stored, _) = (settings::parse(file)?, Place::whole_file(file.id));
            if stored.version.is_some_and(|version| version > VERSION) {
                let message = format!("this overlens reads themes up to version {VERSION}");
                return Err(Problem::error(Code::Settings, message).at(whole).hint("upgrade overlens"));
            }
            let same = themes.iter().position(|theme| theme.name == name);
            let mut theme = match &stored.extends {
                Some(parent) => themes[Self::position(&themes, parent).map_err(|problem| problem.at(whole))?].clone(),
                None if index < built_in.len() => Self::default(),
                None => themes[same.unwrap_or(0)].clone(),
            };
            theme.name = name;
            theme.take(stored.roles);
            if !stored.layers.is_empty() {
                theme.layers = stored.layers.into_iter().map(|written| written.0).collect();
            }
            match same {
                Some(same) => themes[same] = theme,
                None => themes.push(theme),
            }
        }
        Ok(themes)
    }

    pub fn position(themes: &[Self], name: &str) -> Result<usize> {
        themes.iter().position(|theme| theme.name == name).ok_or_else(|| {
            let names: Vec<_> = themes.iter().map(|theme| theme.name.as_str()).collect();
            let hint = match nearest(name, &names).first() {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("the themes are {}", names.join(", ")),
            };
            Problem::error(Code::Settings, format!("there is no theme `{name}`")).hint(hint)
        })
    }

    /// The style of an object's layer, counted from the one where it was born, which alone has the first style.
    pub fn layer(&self, index: usize) -> Style {
        match self.layers.as_slice() {
            [_, later @ ..] if index > 0 && !later.is_empty() => later[(index - 1) % later.len()],
            all => all.first().copied().unwrap_or_default(),
        }
    }

    pub fn severity(&self, severity: Severity) -> Style {
        match severity {
            Severity::Error => self.error,
            Severity::Warning => self.warning,
        }
    }

    /// For terminals that have only the 256 indexed colours.
    pub fn reduce_colours(&mut self) {
        for style in self.styles_mut() {
            (style.fg, style.bg) = (style.fg.map(nearest_indexed), style.bg.map(nearest_indexed));
        }
    }
}

fn nearest_indexed(colour: Color) -> Color {
    const CUBE: [u8; 6] = [0, 95, 135, 175, 215, 255];
    let Color::Rgb(red, green, blue) = colour else { return colour };
    let channels = |index: u8| match index.checked_sub(232) {
        Some(grey) => [8 + 10 * grey; 3],
        None => [36, 6, 1].map(|unit| CUBE[usize::from((index - 16) / unit % 6)]),
    };
    let distance = |index: &u8| -> u32 {
        channels(*index).into_iter().zip([red, green, blue]).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
    };
    (16..=255).min_by_key(distance).map_or(colour, Color::Indexed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, text: &str) -> Result<Vec<Theme>> {
        Theme::all(&[File::new(FileId::new(format!("/config/themes/{name}.yaml")), text)])
    }

    #[test]
    fn built_in_themes_name_the_same_roles_and_keep_to_their_colours() {
        let roles = |text: &'static str| -> Vec<&str> {
            text.lines().filter_map(|line| Some(line.strip_prefix("  ")?.split_once(':')?.0)).collect()
        };
        let count = Theme::default().styles_mut().count();
        for (name, text) in BUILT_IN {
            assert_eq!(roles(text).len(), count, "{name}");
        }
        for mut theme in Theme::all(&[]).unwrap() {
            let name = theme.name.clone();
            let mut colours = theme.styles_mut().flat_map(|style| [style.fg, style.bg]).flatten();
            match name.as_str() {
                COLOURLESS => assert_eq!(colours.next(), None),
                "terminal" => assert!(!colours.any(|colour| matches!(colour, Color::Rgb(..) | Color::Indexed(_)))),
                _ => assert!(colours.all(|colour| matches!(colour, Color::Rgb(..))), "{name}"),
            }
        }
    }

    #[test]
    fn a_users_file_changes_a_theme_or_adds_one() {
        let plain = Theme::all(&[]).unwrap();
        let changed = with("light", "roles:\n  accent: bold red on 17\n").unwrap();
        assert_eq!(changed[1].accent, Style::new().bold().fg(Color::Red).bg(Color::Indexed(17)));
        assert_eq!((changed.len(), changed[1].text), (plain.len(), plain[1].text));
        let added = with("mine", "extends: light\n").unwrap();
        assert_eq!((added[5].name.as_str(), added[5].text), ("mine", plain[1].text));
    }

    #[test]
    fn mistakes_name_their_line() {
        let role = with("x", "roles:\n  text: red\n  acent: red\n").unwrap_err();
        assert_eq!((role.place.unwrap().line, role.hints[0].as_str()), (3, "did you mean `accent`?"));
        assert!(with("x", "roles:\n  text: rouge\n").unwrap_err().message.contains("`rouge` is not a colour"));
    }

    #[test]
    fn colours_reduce_to_the_cube_or_the_greys() {
        assert_eq!(nearest_indexed(Color::Rgb(250, 3, 3)), Color::Indexed(196));
        assert_eq!(nearest_indexed(Color::Rgb(28, 28, 30)), Color::Indexed(234));
    }
}
