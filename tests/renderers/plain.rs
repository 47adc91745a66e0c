use std::io::Write;
use std::process::Stdio;

use crate::*;

#[test]
fn a_folder_is_its_manifests_in_order_and_the_bare_folder_says_how_to_ask() {
    let repo = Repo::new("#: k8s/values.yaml\nreplicas: 1\n#: k8s/chart/Chart.yaml\napiVersion: v2\n");
    repo.write("k8s/b.yaml", config_map("b"));
    repo.write("k8s/a/deep.yml", config_map("a"));
    repo.write(
        "k8s/c.json",
        r#"{"apiVersion": "v1", "kind": "List", "items": [{"kind": "A", "metadata": {"name": "c"}}]}"#,
    );
    assert_eq!(names(&repo, "k8s:@plain"), ["a", "b", "c"]);
    assert_eq!(names(&repo, "k8s/b.yaml"), ["b"]);
    assert_eq!(steps(&repo, "k8s:@plain ConfigMap/a data.b"), ["defined k8s/a/deep.yml:7"]);
    assert_says(&repo.run("build k8s").refusal(), &["write k8s:@plain"]);
    assert_says(&repo.run("build k8s/values.yaml").refusal(), &["no kind", "k8s/values.yaml:1:1"]);
}

#[test]
fn standard_input_is_a_target() {
    let repo = Repo::new("");
    let arguments = ["why", "-", "ConfigMap/piped", "data.a"];
    let mut child = repo.overlens().args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(config_map("piped").as_bytes()).unwrap();
    assert_says(&String::from_utf8_lossy(&child.wait_with_output().unwrap().stdout), &["<stdin>:6:6", "a: one"]);
}

#[test]
fn the_tree_lists_only_what_no_other_tool_covers() {
    let repo = Repo::new(
        "#: base/kustomization.yaml\nresources: [sub/a.yaml, ../shared/b.yaml]\n\
         #: chart/Chart.yaml\napiVersion: v2\n\
         #: cluster/apps.yaml\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
         metadata: {name: apps}\nspec: {path: ./deployed}\n",
    );
    for path in
        ["base/sub/a", "shared/b", "chart/templates/c", "deployed/d", ".github/e", "loose/f", "loose/more/g", "h"]
    {
        repo.write(&format!("{path}.yaml"), config_map("x"));
    }
    let tree = repo.run("tree").success();
    let plain: Vec<_> = tree.lines().filter_map(|line| line.strip_suffix("  (plain)")).collect();
    assert_eq!(plain, ["h.yaml", "loose:@plain"]);
    assert_says(&repo.run("check loose").stdout, &["there are two of ConfigMap/x"]);
}

#[test]
fn a_link_out_of_the_repository_is_not_followed() {
    let repo = Repo::new("#: k8s/README\n");
    repo.write("../outside.yaml", config_map("outside"));
    std::os::unix::fs::symlink("../../outside.yaml", repo.root.join("k8s/link.yaml")).unwrap();
    assert_says(&repo.run("build k8s:@plain").refusal(), &["leads out of the repository"]);
}
