//! The functions that Argo CD adds to Sprig's.

use std::sync::LazyLock;

use crate::template::{Function, GoValue, Language, MissingKey, Run, fail, from_yaml, to_yaml};
use crate::trace::Result;

const LONGEST_NAME: usize = 253;
const USUAL_SLUG_LENGTH: usize = 50;

const FUNCTIONS: &[Function] = &[
    Function::new("normalize", "s", |_, args| Ok(normalized(args[0].str()).into())),
    Function::new("slugify", "a*", |_, args| slugify(args)),
    Function::new("toYaml", "a", |run, args| to_yaml(run, &args[0])),
    Function::new("fromYaml", "s", |run, args| parsed(run, &args[0], "a map", |value| value.as_map().is_some())),
    Function::new("fromYamlArray", "s", |run, args| parsed(run, &args[0], "a list", |value| value.as_list().is_some())),
];

pub fn language(missing_key: MissingKey) -> &'static Language {
    static LANGUAGES: LazyLock<[Language; 3]> = LazyLock::new(|| {
        [MissingKey::Invalid, MissingKey::Zero, MissingKey::Error].map(|option| Language::new(option).with(FUNCTIONS))
    });
    match missing_key {
        MissingKey::Invalid => &LANGUAGES[0],
        MissingKey::Zero => &LANGUAGES[1],
        MissingKey::Error => &LANGUAGES[2],
    }
}

/// A text made fit to name a Kubernetes object.
pub fn normalized(name: &str) -> String {
    let fit = |c: char| if c.is_ascii_lowercase() || c.is_ascii_digit() || c == '.' { c } else { '-' };
    let name: String = name.to_lowercase().chars().map(fit).take(LONGEST_NAME).collect();
    name.trim_matches(['-', '.']).to_owned()
}

/// `slugify [LENGTH [WHOLE_WORDS]] TEXT`.
fn slugify(args: &[GoValue]) -> Result<GoValue> {
    let Some((text, options)) = args.split_last() else { return Ok("".into()) };
    let text = text.as_str().ok_or_else(|| fail("the last argument of slugify must be a string"))?;
    let length = options.first().map_or(USUAL_SLUG_LENGTH, |length| length.as_int().try_into().unwrap_or(0));
    Ok(slug(text, length, options.get(1).is_none_or(GoValue::is_true)).into())
}

/// A length of 0 is no limit.
fn slug(text: &str, length: usize, keeps_words: bool) -> String {
    let name = normalized(text);
    let slug = name.split(['-', '.']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if length == 0 || slug.len() <= length {
        return slug;
    }
    let end = slug[..=length].rfind('-').filter(|_| keeps_words).unwrap_or(length);
    slug[..end].trim_end_matches('-').to_owned()
}

/// Unlike Helm's, these fail on a text that they cannot read.
fn parsed(run: &mut Run, text: &GoValue, wanted: &str, fits: fn(&GoValue) -> bool) -> Result<GoValue> {
    let value = from_yaml(run, text)?;
    if value.is_nil() || fits(&value) {
        Ok(value)
    } else {
        Err(fail(format!("this YAML is {}, not {wanted}", value.noun())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slug_is_cut_after_a_word_unless_told_otherwise() {
        let branch = "feat/Add_the.big--Search";
        assert_eq!(normalized(branch), "feat-add-the.big--search");
        assert_eq!(slug(branch, 50, true), "feat-add-the-big-search");
        assert_eq!(slug(branch, 14, true), "feat-add-the");
        assert_eq!(slug(branch, 14, false), "feat-add-the-b");
        assert_eq!(slug("unbreakable", 4, true), "unbr");
    }
}
