//! The shape of the source, as `docs/architecture.md` describes it.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;

fn read(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

/// Each file below `top`, with its path from there and its text.
fn files_below(top: &str) -> Vec<(String, String)> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join(top);
    let paths = ignore::Walk::new(&top).map(|entry| entry.unwrap().into_path());
    let texts = paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs" || extension == "md"));
    let name = |path: &Path| path.strip_prefix(&top).unwrap().to_str().unwrap().replace('\\', "/");
    texts.map(|path| (name(&path), std::fs::read_to_string(&path).unwrap())).collect()
}

/// The source without its tests, which may use anything.
fn product() -> Vec<(String, String)> {
    let mut files = files_below("src");
    files.retain(|(name, _)| name.contains('/') && !name.contains("tests") && !name.ends_with("testing.rs"));
    for (_, text) in &mut files {
        text.truncate(text.find("#[cfg(test)]\nmod tests {").unwrap_or(text.len()));
    }
    files
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn each_folder_uses_only_those_above_it_in_the_manual() {
    let manual = read("docs/architecture.md");
    let order = captures(r"(?m)^\| `(\w+)/` \|", &manual);
    let rank = |folder: &str| {
        order.iter().position(|known| known == folder).unwrap_or_else(|| panic!("architecture.md lacks {folder}/"))
    };
    let mut upward = BTreeSet::new();
    for (name, text) in product() {
        let own = rank(name.split('/').next().unwrap());
        let used = captures(r"(?m)^[^/\n]*?crate::([a-z_]+)", &text);
        upward.extend(used.iter().filter(|used| rank(used) > own).map(|used| format!("{name} uses {used}/")));
    }
    assert_eq!(upward, BTreeSet::new());
}

#[test]
fn no_renderer_imports_another() {
    let mut imports = BTreeSet::new();
    for (name, text) in product() {
        let ["renderers", own, ref rest @ ..] = name.split('/').collect::<Vec<_>>()[..] else { continue };
        if rest.is_empty() {
            continue;
        }
        let levels = rest.len() + usize::from(!name.ends_with("mod.rs"));
        let used = captures(&format!(r"(?:crate::renderers::|(?:super::){{{levels}}})(\w+|\{{)"), &text);
        imports.extend(used.iter().filter(|used| *used != own).map(|used| format!("{name} uses {used}")));
    }
    assert_eq!(imports, BTreeSet::new());
}

#[test]
fn the_manual_names_the_code_of_every_warning() {
    let manual: String = files_below("docs").into_iter().map(|(_, text)| text).collect();
    let codes = read("src/trace/code.rs");
    let mut missing = BTreeSet::new();
    for (_, text) in product() {
        for variant in captures(r"Problem::warning\(\s*Code::(\w+)", &text) {
            missing.extend(captures(&format!(r#" {variant} = "(.*)""#), &codes));
        }
    }
    assert!(missing.len() > 20);
    missing.retain(|code| !manual.contains(&format!("`{code}`")));
    assert_eq!(missing, BTreeSet::new());
}
