use super::*;

/// Without the header, which says how long the renders took.
fn below_header(explorer: &mut Explorer, size: (u16, u16)) -> String {
    explorer.size = size;
    explorer.screen().split_once('\n').unwrap().1.to_owned()
}

#[test]
fn each_layout() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press(TO_REPLICAS);
    for (name, size) in [("wide", (160, 32)), ("medium", (120, 32)), ("narrow", (80, 24)), ("tiny", (40, 10))] {
        insta::assert_snapshot!(name, below_header(&mut explorer, size));
    }
}

#[test]
fn help() {
    let mut explorer = Explorer::shop("overlays/prod");
    explorer.press("?");
    insta::assert_snapshot!(below_header(&mut explorer, (80, 24)));
}

#[test]
fn an_empty_folder_says_what_is_looked_for_and_a_first_target_fills_it() {
    let folder = TempTree::new().unwrap();
    folder.write("shop/notes.txt", b"").unwrap();
    let mut explorer = Explorer::open(folder, "");
    explorer.expect(&["Nothing to render", "kustomization.yaml", "overlens demo"]);
    fs::write(explorer.root.join("kustomization.yaml"), "").unwrap();
    explorer.save("kustomization.yaml", "", "configMapGenerator: [{name: first}]\n", "ConfigMap/first");
}

#[test]
fn controls_are_escaped_and_wide_characters_keep_the_borders_straight() {
    let mut explorer = Explorer::of_manifests(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: \"a\\e[2J\"}\ndata: {title: 日本語のテキスト, \"\\e]0;\": x}\n",
    );
    for keys in ["2", "3 /title enter", "4", "f 日本"] {
        explorer.press(keys);
        let screen = explorer.screen();
        assert!(
            !screen.contains('\u{1b}') && screen.contains(r"a\u{1b}[2J") && screen.contains("日本語のテキスト"),
            "{screen}"
        );
        assert!(screen.lines().skip(1).take(38).all(|line| line.width() == 170), "{screen}");
    }
}

#[test]
fn no_size_is_too_small() {
    let mut explorer = Explorer::shop("overlays/prod");
    for keys in [
        "1",
        "2",
        "3",
        "4",
        "5",
        "6",
        "7",
        "?",
        "esc f web",
        "esc d",
        "esc /x",
        "esc 0",
        "1 x",
        "v",
        "3 E",
        "3 s",
        "enter",
        "esc esc P",
    ] {
        explorer.press(keys);
        for size in [0, 1, 2, 3, 5, 9, 10, 14].into_iter().flat_map(|width| (0..9).map(move |height| (width, height))) {
            explorer.size = size;
            assert_eq!(explorer.screen().lines().count(), usize::from(size.1));
        }
    }
}
