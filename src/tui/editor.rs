//! Opening a line in the user's editor.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;
use std::process::Command;

use crate::trace::{Code, Place, Problem, Result};

/// Runs `$VISUAL` or `$EDITOR` and waits for it.
pub fn open(place: Place) -> Result<()> {
    let chosen = ["VISUAL", "EDITOR"].iter().find_map(|name| std::env::var(name).ok().filter(|v| !v.trim().is_empty()));
    let editor = chosen.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.into());
    let failed =
        |why: String| Problem::error(Code::Editor, format!("{editor} {why}; set $VISUAL or $EDITOR to your editor"));
    let words = if Path::new(&editor).is_file() { Some(vec![editor.clone()]) } else { shlex::split(&editor) };
    let Some([program, own @ ..]) = words.as_deref() else { return Err(failed("cannot be read as a command".into())) };

    let mut command = Command::new(program);
    command.args(own).args(arguments(program, place));
    // With `overlens -`, our own input is a pipe that has ended.
    if !std::io::stdin().is_terminal()
        && let Ok(terminal) = std::fs::File::options().read(true).write(true).open("/dev/tty")
    {
        command.stdin(terminal);
    }
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Problem::error(Code::Editor, format!("{editor} failed ({status})"))),
        Err(error) => Err(failed(format!("cannot start: {}", error.kind()))),
    }
}

/// Editors differ in how they take a line. The path is absolute, so it never reads as an option.
fn arguments(program: &str, place: Place) -> Vec<OsString> {
    let path = OsString::from(place.file.path());
    let Some(line) = place.known_line() else { return vec![path] };
    let mut suffixed = path.clone();
    suffixed.push(format!(":{line}:{}", place.column.max(1)));
    match Path::new(program).file_stem().and_then(|name| name.to_str()).unwrap_or_default() {
        "code" | "code-insiders" | "codium" | "cursor" | "windsurf" => vec!["--goto".into(), suffixed],
        "hx" | "helix" | "subl" | "zed" | "zeditor" => vec![suffixed],
        "idea" | "goland" | "pycharm" | "rustrover" | "kate" | "mate" => {
            vec!["--line".into(), line.to_string().into(), path]
        }
        "notepad" => vec![path],
        _ => vec![format!("+{line}").into(), path],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::FileId;

    #[test]
    fn each_editor_gets_the_line_in_its_own_way() {
        let place = Place::new(FileId::new("/repo/-x.yaml"), 7, 3);
        assert_eq!(arguments("nvim", place), ["+7", "/repo/-x.yaml"]);
        assert_eq!(arguments("/usr/bin/code", place), ["--goto", "/repo/-x.yaml:7:3"]);
        assert_eq!(arguments("hx", place), ["/repo/-x.yaml:7:3"]);
        assert_eq!(arguments("vi", Place::whole_file(place.file)), ["/repo/-x.yaml"]);
    }
}
