use crossterm::event::MouseButton;

use super::*;
use crate::tui::keys::BINDINGS;

const FILES: [&str; 6] = [
    "base/kustomization.yaml",
    "base/web.yaml",
    "base/settings.env",
    "components/ha/scale.yaml",
    "overlays/prod/kustomization.yaml",
    "overlays/preview/kustomization.yaml",
];

fn random_input(random: &mut fastrand::Rng, (width, height): (u16, u16)) -> Input {
    let kinds = [MouseEventKind::Down(MouseButton::Left), MouseEventKind::ScrollDown, MouseEventKind::ScrollUp];
    let key = match random.u8(..20) {
        0..3 => {
            let kind = random.choice(kinds).unwrap();
            let column = random.u16(..=width);
            let row = random.u16(..=height);
            return Input::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE });
        }
        3 => return Input::Paste(random.choice(["web", "日本", "spec.x[", "a/b", "\u{1b}[2J", "e"]).unwrap().into()),
        4..9 => random.choice(["esc", "enter", "down", "down", "tab"]).unwrap(),
        _ => {
            let keys = random.choice(BINDINGS).unwrap().keys;
            keys[random.usize(..keys.len())]
        }
    };
    let key = Key::parse(key).unwrap();
    Input::Key(KeyEvent::new(key.code, key.modifiers))
}

fn random_edit(random: &mut fastrand::Rng, original: &str, path: &Path) {
    let mut lines: Vec<_> = original.lines().collect();
    let at = random.usize(..lines.len());
    match random.u8(..8) {
        0 => return drop(fs::remove_file(path)),
        1 => _ = lines.remove(at),
        2 => lines.truncate(at),
        3 => lines.insert(at, "  ключ: \"値\\e\""),
        _ => {}
    }
    fs::write(path, lines.join("\n").replace('1', &random.u8(1..4).to_string())).unwrap();
}

/// Input does not wait for the work that it starts, so every kind of result arrives at every kind of moment.
#[test]
fn thousands_of_keys_resizes_and_edits_break_nothing() {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut explorer = Explorer::shop("overlays/prod");
    let mut random = fastrand::Rng::with_seed(seed);
    let originals = FILES.map(|file| (explorer.root.join(file), fs::read_to_string(explorer.root.join(file)).unwrap()));
    for step in 0..4000 {
        match random.u8(..40) {
            0 => explorer.size = (random.u16(1..180), random.u16(1..45)),
            1 => explorer.size = (random.u16(1..30), random.u16(1..12)),
            2 => {
                let (path, original) = random.choice(&originals).unwrap();
                random_edit(&mut random, original, path);
            }
            _ => drop(explorer.app.handle(random_input(&mut random, explorer.size))),
        }
        if step % 200 == 0 {
            originals.iter().for_each(|(path, original)| fs::write(path, original).unwrap());
        }
        if random.u8(..4) > 0 {
            assert!(explorer.frame().content.iter().all(|cell| !cell.symbol().contains(char::is_control)));
        }
    }

    originals.iter().for_each(|(path, original)| fs::write(path, original).unwrap());
    explorer.size = (170, 40);
    // A dialog may be three steps deep, and a search may have narrowed the objects.
    explorer.press("esc esc esc f overlays/prod enter 2 / esc g");
    explorer.save(
        "base/kustomization.yaml",
        "name: settings\n",
        "name: settings\n  literals: [LAST=word]\n",
        "LAST: word",
    );
    let position = explorer.position();
    assert!(position.starts_with("overlays/prod ConfigMap/prod-settings"), "{position}\n{}", explorer.screen());
}
