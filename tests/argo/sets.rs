//! Generators and templates.

use super::*;

const CLUSTERS: &str = "\
#: clusters.yaml
apiVersion: v1
kind: Secret
metadata:
  name: one
  labels: {argocd.argoproj.io/secret-type: cluster, stage: prod}
  annotations: {zone: eu}
stringData: {name: Prod_EU, server: 'https://eu.example', config: Zq7hunter-token}
---
apiVersion: v1
kind: Secret
metadata:
  name: two
  labels: {argocd.argoproj.io/secret-type: cluster, stage: test}
data: {name: dGVzdA==, server: aHR0cHM6Ly90ZXN0LmV4YW1wbGU=}
";
const FOLDERS: &str = "#: apps/Web_1/a\n#: apps/db/deep/a\n#: apps/old/a\n#: apps/.hidden/a\n#: apps/file\n";
const FILES: &str = "\
#: conf/eu/config.json
{\"cluster\": {\"name\": \"eu\", \"nodes\": 1000000, \"zones\": [\"a\", \"b\"]}}
#: conf/us/east/config.json
[{\"cluster\": {\"name\": \"us1\"}}, {\"cluster\": {\"name\": \"us2\"}}]
";

pub fn set(spec: &str, generators: &str, name: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: all, namespace: argocd}}\nspec:\n  \
         generators: [{generators}]\n  template:\n    metadata:\n      name: '{name}'\n    spec:\n      project: default\n      \
         source: {{repoURL: '{URL}', path: m}}\n      destination: {{name: in-cluster}}\n  {spec}\n"
    )
    .replace("@URL", URL)
}

const TARGET: &str = "set.yaml:ApplicationSet/all";

#[track_caller]
fn plain(repo: &Repo, generators: &str, name: &str) -> String {
    repo.write("set.yaml", set("", generators, name));
    names(repo, TARGET).join(" ")
}

#[track_caller]
fn go(repo: &Repo, generators: &str, name: &str) -> String {
    repo.write("set.yaml", set("goTemplate: true", generators, name));
    names(repo, TARGET).join(" ")
}

#[track_caller]
fn refusal(repo: &Repo, spec: &str, generators: &str, name: &str) -> String {
    repo.write("set.yaml", set(spec, generators, name));
    repo.run(&format!("build {TARGET}")).refusal()
}

#[test]
fn a_list_gives_its_elements_and_then_its_yaml() {
    let repo = repo("");
    let list = "{list: {elements: [{id: a, values: {size: big}}], elementsYaml: '[{id: b, values.size: small}]'}}";
    assert_eq!(plain(&repo, list, "{{id}}-{{ values.size }}"), "a-big b-small");
    assert_eq!(
        go(&repo, "{list: {elements: [{id: a, size: {cores: 4}}]}}", "{{ .id | upper }}-{{ add .size.cores 1 }}"),
        "A-5"
    );
    assert_says(
        &refusal(&repo, "", "{list: {elements: [{id: 4}]}}", "{{id}}"),
        &["takes only a string", "set.yaml:5:"],
    );
    assert_eq!(plain(&repo, "{list: {elements: []}}", "{{id}}"), "");
}

#[test]
fn an_application_gets_the_sets_namespace_and_a_finalizer() {
    let repo = repo("");
    plain(&repo, "{list: {elements: [{id: a}]}}", "{{id}}");
    let metadata = r#"{"finalizers":["resources-finalizer.argocd.argoproj.io"],"name":"a","namespace":"argocd"}"#;
    assert_eq!(texts(&repo, TARGET, "/metadata"), [metadata]);
    repo.write(
        "set.yaml",
        set("syncPolicy: {preserveResourcesOnDeletion: true}", "{list: {elements: [{id: a}]}}", "{{id}}"),
    );
    assert_eq!(texts(&repo, TARGET, "/metadata/finalizers"), ["-"]);
}

#[test]
fn clusters_come_from_secrets_settings_and_flags() {
    let repo = repo(CLUSTERS);
    assert_eq!(plain(&repo, "{clusters: {}}", "{{nameNormalized}}"), "prod-eu in-cluster test");
    let prod =
        "{clusters: {selector: {matchLabels: {stage: prod}}, values: {place: '{{metadata.annotations.zone}}-1'}}}";
    assert_eq!(plain(&repo, prod, "{{name}}-{{values.place}}"), "Prod_EU-eu-1");
    // Any selector leaves out the local cluster, which has no labels to meet it.
    let others = "{clusters: {selector: {matchExpressions: [{key: stage, operator: NotIn, values: [prod]}]}}}";
    assert_eq!(go(&repo, others, r#"{{ .name }}{{ index .metadata.labels "none" }}"#), "test");
    assert_eq!(go(&repo, "{clusters: {flatList: true}}", "{{ len .clusters }}"), "3");

    repo.write(".overlens.yaml", "clusters:\n  edge: {labels: {stage: edge}}\n");
    repo.write("set.yaml", set("", others, "{{name}}-{{metadata.labels.stage}}"));
    assert_eq!(
        names(&repo, &format!("{TARGET} --cluster in-cluster,stage=local")),
        ["edge-edge", "in-cluster-local", "test-test"]
    );
}

#[test]
fn a_clusters_name_is_shown_and_its_credentials_are_not() {
    let repo = repo(CLUSTERS);
    repo.write("m/a.yaml", config_map("a"));
    plain(&repo, "{clusters: {}}", "{{name}}");
    for command in
        ["tree", "check", "vars set.yaml:ApplicationSet/all", "why set.yaml:ApplicationSet/all", "why clusters.yaml"]
    {
        let run = repo.run(command);
        assert!(!(run.stdout + &run.stderr).contains("Zq7hunter"), "{command}");
    }
    repo.commit();
    repo.write("m/a.yaml", config_map("b"));
    assert_says(&repo.run("diff --ref HEAD --format json").success(), &["set.yaml:Prod_EU"]);
}

#[test]
fn git_directories_match_part_by_part_and_an_exclusion_always_wins() {
    let repo = repo(FOLDERS);
    let git = |rest: &str| format!("{{git: {{repoURL: '@URL', revision: HEAD, {rest}}}}}");
    let apps = git("directories: [{path: apps/old, exclude: true}, {path: 'apps/*'}]");
    assert_eq!(
        plain(&repo, &apps, "{{path}},{{path.basename}},{{path.basenameNormalized}},{{path[0]}}"),
        "apps/Web_1,Web_1,web-1,apps apps/db,db,db,apps"
    );
    assert_eq!(plain(&repo, &git("directories: [{path: 'apps/**/*'}]"), "{{path}}"), "apps/db/deep");
    let prefixed =
        git("pathParamPrefix: app, directories: [{path: '*/d?'}], values: {own: '{{ .app.path.basename }}'}");
    assert_eq!(go(&repo, &prefixed, "{{ index .app.path.segments 0 }}-{{ .values.own }}"), "apps-db");
}

#[test]
fn git_files_give_their_content_and_a_star_crosses_folders_unless_told_not_to() {
    let repo = repo(FILES);
    let git = |files: &str| format!("{{git: {{repoURL: '@URL', files: [{files}]}}}}");
    let all = git("{path: 'conf/*/config.json'}");
    assert_eq!(
        plain(&repo, &all, "{{cluster.name}}-{{path.basename}}-{{path.filename}}"),
        "eu-eu-config.json us1-east-config.json us2-east-config.json"
    );
    let first = git("{path: 'conf/**/*.json'}, {path: 'conf/us/*', exclude: true}");
    assert_eq!(plain(&repo, &first, "{{cluster.nodes}}-{{cluster.zones.1}}"), "1e+06-b");
    assert_eq!(go(&repo, &first, r#"{{ join "." .cluster.zones }}-{{ .path.path }}"#), "a.b-conf/eu");

    repo.write(
        "params.yaml",
        format!(
            "{}data: {{applicationsetcontroller.enable.new.git.file.globbing: 'true'}}\n",
            config_map("argocd-cmd-params-cm")
        ),
    );
    assert_eq!(plain(&repo, &all, "{{cluster.name}}"), "eu");
}

#[test]
fn a_matrix_fills_its_second_generator_from_its_first() {
    let repo = repo(&format!("{CLUSTERS}{FILES}"));
    let stages = "{list: {elements: [{stage: prod}, {stage: test}]}}";
    let clusters =
        "{clusters: {selector: {matchLabels: {stage: '{{stage}}'}}, values: {both: '{{stage}}.{{nameNormalized}}'}}}";
    assert_eq!(
        plain(&repo, &format!("{{matrix: {{generators: [{stages}, {clusters}]}}}}"), "{{values.both}}"),
        "prod.prod-eu test.test"
    );

    let files = "{git: {repoURL: '@URL', files: [{path: conf/eu/config.json}]}}";
    let zones = "{list: {elementsYaml: '[{{ range .cluster.zones }}{zone: {{ . }}, cluster: {name: lost, own: x}},{{ end }}]'}}";
    assert_eq!(
        go(
            &repo,
            &format!("{{matrix: {{generators: [{files}, {zones}]}}}}"),
            "{{ .cluster.name }}{{ .cluster.own }}-{{ .zone }}"
        ),
        "eux-a eux-b"
    );

    let clash = format!("{{matrix: {{generators: [{stages}, {stages}]}}}}");
    assert_says(&refusal(&repo, "", &clash, "{{stage}}"), &["both generators of this matrix give stage"]);
    assert_says(&refusal(&repo, "", &format!("{{matrix: {{generators: [{stages}]}}}}"), "a"), &["exactly two"]);
    let too_deep = format!("{{matrix: {{generators: [{stages}, {{matrix: {{generators: [{stages}, {clash}]}}}}]}}}}");
    assert_says(&refusal(&repo, "", &too_deep, "a"), &["only one level deep"]);
}

#[test]
fn a_merge_changes_only_the_rows_of_its_first_generator() {
    let repo = repo(CLUSTERS);
    let merge = |keys: &str, last: &str| {
        let first = "{clusters: {values: {size: small, tier: free}}}";
        let second = "{clusters: {selector: {matchLabels: {stage: prod}}, values: {size: big}}}";
        let never = "{clusters: {selector: {matchLabels: {stage: none}}}}";
        format!(
            "{{merge: {{mergeKeys: [{keys}], generators: [{first}, {second}, {never}, {{list: {{elements: [{last}]}}}}]}}}}"
        )
    };
    let expected = "prod-eu-big-free in-cluster-small-free test-small-paid";
    let flat = merge("name", "{name: test, values.tier: paid}, {name: unknown}");
    assert_eq!(plain(&repo, &flat, "{{nameNormalized}}-{{values.size}}-{{values.tier}}"), expected);
    let nested = merge("name", "{name: test, values: {tier: paid}}");
    assert_eq!(go(&repo, &nested, "{{.nameNormalized}}-{{.values.size}}-{{.values.tier}}"), expected);
    assert_says(&refusal(&repo, "", &merge("project", ""), "a"), &["two rows have"]);
}

#[test]
fn a_post_selector_filters_rows_at_any_level() {
    let repo = repo("");
    let list = "list: {elements: [{id: a, tags: {on: 'yes'}}, {id: b, tags: {}}]}".replace("on:", "live:");
    let selected = format!("{{{list}, selector: {{matchLabels: {{tags.live: 'yes'}}}}}}");
    assert_eq!(go(&repo, &selected, "{{ .id }}"), "a");
    assert_eq!(
        go(
            &repo,
            &format!("{{matrix: {{generators: [{selected}, {{list: {{elements: [{{x: x}}]}}}}]}}}}"),
            "{{ .id }}{{ .x }}"
        ),
        "ax"
    );
}

#[test]
fn a_generators_template_and_the_patch_change_the_application_but_the_patch_not_its_project() {
    let repo = repo("");
    let list = "{list: {elements: [{id: a, prune: true}], template: {metadata: {labels: {own: '{{ .id }}'}}, spec: {project: '', source: {path: other}}}}}";
    let patch = "goTemplate: true\n  templatePatch: |\n    spec:\n      project: stolen\n      destination: null\n      {{- if .prune }}\n      \
                 syncPolicy: {automated: {prune: {{ .prune }}}}\n      {{- end }}";
    repo.write("set.yaml", set(patch, list, "{{ .id }}"));
    let spec = format!(
        r#"{{"project":"default","source":{{"path":"other","repoURL":"{URL}"}},"syncPolicy":{{"automated":{{"prune":true}}}}}}"#
    );
    assert_eq!(texts(&repo, TARGET, "/spec"), [spec]);
    assert_eq!(texts(&repo, TARGET, "/metadata/labels/own"), ["a"]);
}

#[test]
fn go_templates_have_argos_functions_and_options() {
    let repo = repo("");
    let list = "{list: {elements: [{branch: Feat/Big_Search.2, yaml: 'a: [b]'}]}}";
    let name =
        "{{ normalize .branch }} {{ .branch | slugify 12 }} {{ first (fromYaml .yaml).a }} {{ toYaml 1 }} {{ .none }}";
    assert_eq!(go(&repo, list, name), "feat-big-search.2 feat-big b 1 <no value>");
    let strict = "goTemplate: true\n  goTemplateOptions: [missingkey=error]";
    assert_says(&refusal(&repo, strict, list, "{{ .none }}"), &["none", "set.yaml:8:"]);
    assert_says(&refusal(&repo, strict, list, "{{ env \"HOME\" }}"), &["env", "set.yaml:8:"]);
}

#[test]
fn rows_that_only_a_service_or_a_cluster_knows_are_unknown_until_the_settings_give_them() {
    let repo = repo("");
    repo.write("m/a.yaml", config_map("a"));
    let requests = "{pullRequest: {github: {owner: shop, repo: web}}}";
    assert_says(
        &refusal(&repo, "", requests, "pr-{{number}}"),
        &["are unknown", "applicationSets: {all: {pullRequest:"],
    );
    assert_says(&repo.run("check").stderr, &["1 waiting"]);
    repo.write(".overlens.yaml", "applicationSets:\n  all:\n    pullRequest: [{number: 7}]\n");
    assert_eq!(names(&repo, TARGET), ["pr-7"]);

    let merge = "{merge: {mergeKeys: [name], generators: [{clusters: {selector: {matchLabels: {role: member}}}}, {list: {elements: [{name: east}, {name: west}]}}]}}";
    let message = refusal(&repo, "", merge, "{{name}}");
    assert_says(&message, &["no known cluster meets", "--cluster east,role=member"]);
    repo.write(".overlens.yaml", message.split('`').nth(1).unwrap());
    assert_eq!(names(&repo, TARGET), ["east", "west"]);
}

#[test]
fn a_set_that_is_partly_known_lists_what_it_knows_and_does_not_build() {
    let repo = repo("");
    repo.write("m/a.yaml", config_map("a"));
    assert_says(&refusal(&repo, "", "{list: {elements: [{id: a}]}}, {scmProvider: {}}", "{{id}}"), &["are unknown"]);
    assert_eq!(listed(&repo), [TARGET, "set.yaml:a"]);
    assert_eq!(findings(&repo), ["unknown-applications set.yaml:5"]);
}
