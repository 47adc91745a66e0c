//! Marked secrets go into the input of every renderer, whole and damaged. No output but `build`'s may hold a mark.
//!
//! `OVERLENS_TEST_ROUNDS` sets how many damaged copies of each input are tried.

mod common;

use common::Repo;
use rayon::prelude::*;

const MARK: &str = "Zq7hunter";
/// The mark, also in other cases and in base64.
const FORMS: [&str; 2] = ["zq7hunter", "wne3ahvudgvy"];
const ROUNDS: u64 = 6;

const SECRET: &str = "\
apiVersion: v1
kind: Secret
metadata:
  name: s
  namespace: flux-system
stringData:
  pw: Zq7hunterAAA
  values.yaml: |
    kind: DaemonSet
    password: Zq7hunterBBB
data:
  token: WnE3aHVudGVyQ0ND
";
const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\ndata:\n  url: db://u:X:h\n";

/// Each with its target.
fn inputs() -> Vec<(&'static str, String)> {
    let copied_to = |field: &str| {
        format!(
            "#: s.yaml\n{SECRET}#: c.yaml\n{MAP}#: kustomization.yaml\nresources: [s.yaml, c.yaml]\nreplacements:\n\
             - source: {{kind: Secret, name: s, fieldPath: stringData.pw}}\n  targets:\n  \
             - select: {{kind: ConfigMap}}\n    {field}\n"
        )
    };
    let flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
                metadata: {name: app, namespace: flux-system}\nspec:\n  path: ./app\n  \
                sourceRef: {kind: GitRepository, name: flux-system}\n  \
                postBuild: {substituteFrom: [{kind: Secret, name: s}]}\n";
    let app = "apiVersion: kappctrl.k14s.io/v1alpha1\nkind: App\nmetadata: {name: app, namespace: flux-system}\nspec:\n  \
               fetch:\n  - inline:\n      pathsFrom: [{secretRef: {name: s}}]\n      paths:\n        \
               kustomization.yaml: 'configMapGenerator: [{name: c, files: [values.yaml, pw]}]'\n  \
               template: [{kustomize: {}}]\n";
    vec![
        (".", copied_to("fieldPaths: [metadata.name]")),
        (".", copied_to("fieldPaths: [data.url]\n    options: {delimiter: ':', index: 2}")),
        (
            ".",
            "#: kustomization.yaml\nsecretGenerator:\n- name: s\n  envs: [e.env]\n  files: [key]\n  literals:\n  \
             - L=Zq7hunterAAA\n#: key\nZq7hunterBBB\n#: e.env\nA=Zq7hunterCCC\nKEY=\"-----BEGIN KEY-----\n\
             MIIEvZq7hunter+madeup/AAAA\nMIIEvZq7hunterAA==\n-----END KEY-----\"\nPW: Zq7hunterDDD\n"
                .into(),
        ),
        (
            ".",
            format!(
                "#: s.yaml\n{SECRET}#: ops.yaml\n- op: add\n  path: /data/b\n  value: Zq7hunterDDD\n\
                 #: kustomization.yaml\nresources: [s.yaml]\npatches:\n- path: ops.yaml\n  target: {{kind: Secret}}\n\
                 - patch: |\n    apiVersion: v1\n    kind: Secret\n    metadata: {{name: s, namespace: flux-system}}\n    \
                 stringData:\n      pw: Zq7hunterEEE\n"
            ),
        ),
        (
            ".",
            format!(
                "#: s.yaml\n{SECRET}#: pod.yaml\napiVersion: v1\nkind: Pod\nmetadata: {{name: p}}\n\
                 spec: {{containers: [{{name: a, args: [-p, $(PW)]}}]}}\n#: kustomization.yaml\n\
                 resources: [s.yaml, pod.yaml]\nvars:\n- name: PW\n  objref: {{apiVersion: v1, kind: Secret, name: s}}\n  \
                 fieldref: {{fieldpath: stringData.pw}}\n"
            ),
        ),
        (
            "c:app",
            format!(
                "#: c/s.yaml\n{SECRET}#: c/app.yaml\n{flux}#: app/c.yaml\napiVersion: v1\nkind: ConfigMap\n\
                 metadata:\n  name: c-${{pw}}\ndata:\n  ${{token}}: a\n  upper: ${{pw^^}}\n"
            ).replace("values.yaml", "values"),
        ),
        ("app.yaml:app", format!("#: app.yaml\n{app}---\n{SECRET}")),
        ("m:@plain", format!("#: m/s.yaml\n{SECRET}")),
        (
            "channels/stable:web",
            format!("#: channels/stable\nmanifests: [{{version: 1.0.0}}]\n#: channels/packages/web/1.0.0/s.yaml\n{SECRET}"),
        ),
        (
            "main.jsonnet",
            "#: main.jsonnet\n{\n  apiVersion: 'v1',\n  kind: 'Secret',\n  metadata: { name: 's' },\n  stringData: {\n    \
             pw: 'Zq7hunterAAA',\n  },\n}\n"
                .into(),
        ),
    ]
}

/// One slip of the hand, on or beside a line that holds a secret.
fn damage(input: &str, random: &mut fastrand::Rng) -> String {
    let mut lines: Vec<String> = input.lines().map(String::from).collect();
    let marked: Vec<_> = (0..lines.len()).filter(|at| lines[*at].contains(MARK)).collect();
    let at = marked[random.usize(..marked.len())];
    let line = lines[at].clone();
    let start = line.find(MARK).unwrap();
    let symbols = ["*", "&", "!", "!!", "[", "{", "\"", "'", "@", "%", "`", "|", ">", "- ", "\t", "\\", "\u{1}"];
    let symbol = symbols[random.usize(..symbols.len())];
    lines[at] = match random.u8(..9) {
        0..3 => format!("{}{symbol}{}", &line[..start], &line[start..]),
        3 => format!("{line}{}", [": x", "]", "}", "\"", ",", " #"][random.usize(..6)]),
        4 => format!("{}{line}", [" ", "   ", "\t"][random.usize(..3)]),
        5 => line.strip_prefix(' ').unwrap_or(&line).into(),
        6 => format!("{line}\n{line}"),
        7 => line.replacen(": ", ":", 1).replacen('=', " ", 1).replace('\'', ""),
        _ => format!("{}{{{}}}", &line[..start], &line[start..]),
    };
    lines.join("\n") + "\n"
}

/// The first command that shows a mark, with what it printed.
fn leak(target: &str, committed: &str, edited: &str) -> Option<String> {
    let repo = Repo::new(committed);
    repo.commit();
    for part in format!("\n{edited}").split("\n#: ").skip(1) {
        let (name, body) = part.split_once('\n').unwrap();
        repo.write(name, format!("{body}\n"));
    }
    let commands = [
        format!("build {target}"),
        format!("why {target}"),
        format!("why {target} --format json"),
        format!("vars {target}"),
        "check".into(),
        "diff --ref HEAD --format markdown".into(),
        "diff --ref HEAD --view unified".into(),
        "diff --ref HEAD --format json".into(),
    ];
    commands.iter().find_map(|command| {
        let run = repo.run(command);
        if command.ends_with("json") && !run.stdout.is_empty() {
            serde_json::from_str::<serde_json::Value>(&run.stdout).unwrap();
        }
        let shown = if command.starts_with("build") { run.stderr } else { run.stdout + &run.stderr };
        let leaks = FORMS.iter().any(|form| shown.to_lowercase().contains(form));
        leaks.then(|| format!("`{command}` on\n{edited}\nprinted\n{shown}"))
    })
}

#[test]
fn every_input_renders_and_shows_its_secrets_on_request() {
    for (target, input) in inputs() {
        let shown = Repo::new(&input).run(&format!("why {target} --reveal")).success().to_lowercase();
        assert!(FORMS.iter().any(|form| shown.contains(form)), "{input}");
    }
}

#[test]
fn no_output_but_that_of_build_holds_a_secret() {
    let rounds = std::env::var("OVERLENS_TEST_ROUNDS").map_or(ROUNDS, |rounds| rounds.parse().unwrap());
    let mut cases = Vec::new();
    let mut random = fastrand::Rng::with_seed(19);
    for (target, input) in inputs() {
        cases.push((target, input.clone(), input.replace("AAA\n", "ZZZ\n")));
        cases.extend((0..rounds).map(|_| (target, input.clone(), damage(&input, &mut random))));
    }
    let leaks: Vec<_> = cases.par_iter().filter_map(|(target, old, new)| leak(target, old, new)).collect();
    assert!(leaks.is_empty(), "{} of {} inputs leak:\n{}", leaks.len(), cases.len(), leaks.join("\n=====\n"));
}

#[test]
fn a_plain_word_is_masked_where_it_became_a_name_or_a_message() {
    let (target, input) = inputs().remove(0);
    let repo = Repo::new(&input.replace("Zq7hunterAAA", "swordfish"));
    assert!(!repo.run(&format!("why {target}")).success().contains("swordfish"));
    repo.edit("s.yaml", "swordfish", "*swordfish");
    assert!(repo.run("check").stdout.contains("the alias *•••••• has no"));
}

#[test]
fn a_secret_that_is_also_an_open_name_or_one_of_our_words_garbles_nothing() {
    let secret = SECRET.replace("Zq7hunterAAA", "postgres16\n  level: defined");
    let repo = Repo::new(&format!("#: m/s.yaml\n{secret}#: m/c.yaml\n{}", MAP.replace("name: c", "name: postgres16")));
    let fields = repo.run("why m:@plain ConfigMap/postgres16 metadata.name --format json").json();
    assert_eq!((&fields[0]["value"], &fields[0]["steps"][0]["action"]), (&"postgres16".into(), &"defined".into()));
}
