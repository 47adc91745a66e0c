//! The `slugify` of a ResourceSet's templates.

use deunicode::deunicode_char;

const LONGEST_SLUG: usize = 63;

/// Lower-case ASCII words with dashes between them, cut after a whole word.
pub fn slug(text: &str) -> String {
    let text = text.chars().map(in_ascii).collect::<String>().to_lowercase();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-");
    let slug = slug.trim_matches(['_', '-']);
    let end =
        if slug.len() > LONGEST_SLUG { slug[..=LONGEST_SLUG].rfind('-').unwrap_or(LONGEST_SLUG) } else { slug.len() };
    slug[..end].to_owned()
}

fn in_ascii(c: char) -> &'static str {
    match c {
        '&' => "and",
        '@' => "at",
        // Quotes and combining accents vanish without parting a word.
        '\'' | '"' | '’' | '\u{300}'..='\u{36f}' => "",
        _ if c.is_alphanumeric() || c == '_' => deunicode_char(c).unwrap_or_default(),
        _ => "-",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letters_are_spelled_in_ascii_and_the_rest_parts_words() {
        assert_eq!(slug("feat/Größe & l’été"), "feat-grosse-and-lete");
        assert_eq!(slug("cafe\u{301}s 🚀 Łódź"), "cafes-lodz");
        assert_eq!(slug("_-fix_it-_"), "fix_it");
        assert_eq!(slug(&"word ".repeat(20)), ["word"; 12].join("-"));
    }
}
