//! Applications beside the real kustomize and helm, run with the commands that Argo CD runs.

use super::applications::CHART;
use super::common::Run;
use super::*;

const OVERLAY: &str = "\
#: k/kustomization.yaml
resources: [web.yaml]
namePrefix: own-
commonAnnotations: {owner: shop}
labels: [{pairs: {own: label}}]
replicas: [{name: web, count: 2}]
images:
- {name: web, newName: mirror/web, newTag: '2'}
- {name: cache, digest: 'sha256:aa'}
#: k/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: a, image: 'web:1'}, {name: b, image: 'cache:1'}, {name: c, image: 'host:5000/job'}]
#: extra/kustomization.yaml
{kind: Component, commonAnnotations: {extra: here}}
";

/// The options of a source, each with the `kustomize edit` that Argo CD makes of it. They are in its order.
const EDITS: [&[(&str, &str)]; 8] = [
    &[("namePrefix: p-", "set nameprefix -- p-")],
    &[("nameSuffix: -s", "set namesuffix -- -s")],
    &[
        ("images: ['web:3']", "set image web:3"),
        ("images: ['web=other/web', 'cache:4']", "set image web=other/web cache:4"),
        ("images: ['web=*:5', 'cache=new@*']", "set image web=*:5 cache=new@*"),
        ("images: ['host:5000/job:6@sha256:bb', 'mirror/web:7']", "set image host:5000/job:6@sha256:bb mirror/web:7"),
        ("images: ['web=a/web:*', 'a/web:8']", "set image web=a/web:* a/web:8"),
    ],
    &[
        ("replicas: [{name: web, count: 4}]", "set replicas web=4"),
        ("replicas: [{name: web, count: '0'}]", "set replicas web=0"),
    ],
    &[
        ("commonLabels: {tier: '1'}", "add label tier:1"),
        ("commonLabels: {tier: a}, labelWithoutSelector: true", "add label --without-selector tier:a"),
        ("commonLabels: {own: b}, labelWithoutSelector: true", "add label --without-selector own:b"),
        (
            "commonLabels: {own: b}, labelWithoutSelector: true, forceCommonLabels: true",
            "add label --force --without-selector own:b",
        ),
        (
            "commonLabels: {own: c}, labelWithoutSelector: true, labelIncludeTemplates: true",
            "add label --without-selector --include-templates own:c",
        ),
        ("commonLabels: {tier: a}, labelIncludeTemplates: true", "add label --include-templates tier:a"),
    ],
    &[
        ("commonAnnotations: {app: $ARGOCD_APP_NAME}", "add annotation app:$ARGOCD_APP_NAME"),
        ("commonAnnotations: {app: $ARGOCD_APP_NAME}, commonAnnotationsEnvsubst: true", "add annotation app:web"),
        ("commonAnnotations: {owner: other}", "add annotation owner:other"),
        ("commonAnnotations: {owner: other}, forceCommonAnnotations: true", "add annotation --force owner:other"),
    ],
    &[("namespace: other", "set namespace -- other")],
    &[
        ("components: [../extra]", "add component ../extra"),
        ("components: [../extra, ../none], ignoreMissingComponents: true", "add component ../extra"),
    ],
];

/// With no destination namespace, the objects are the tool's own.
fn write_application(repo: &Repo, source: &str) {
    repo.write("app.yaml", application("web", source).replace(", namespace: shop", ""));
}

#[test]
#[ignore = "needs kustomize"]
fn kustomize_options_give_what_kustomize_edit_gives() {
    let every_option = EDITS.iter().flat_map(|choices| choices.iter().map(|choice| vec![*choice]));
    let mixed = (0..25).map(|seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        EDITS.iter().filter_map(|choices| choices.get(random.usize(..2 * choices.len())).copied()).collect()
    });
    for chosen in every_option.chain(mixed) {
        let repo = repo(OVERLAY);
        let (options, edits): (Vec<_>, Vec<_>) = chosen.into_iter().unzip();
        write_application(&repo, &format!("path: k, kustomize: {{{}}}", options.join(", ")));
        let ours = repo.run("build app.yaml:web");

        let kustomize = |arguments: &str| {
            Run::of(repo.command("kustomize").current_dir(repo.root.join("k")).args(arguments.split(' ')))
        };
        if edits.iter().all(|edit| kustomize(&format!("edit {edit}")).code == Some(0)) {
            assert_eq!(ours.success(), kustomize("build").success(), "{options:?}");
        } else {
            assert_eq!(ours.code, Some(1), "kustomize refuses {options:?}");
        }
    }
}

#[test]
#[ignore = "needs helm"]
fn helm_options_give_what_helm_template_gives() {
    let repo = repo(&format!(
        "{CHART}#: chart/one.yaml\n{{a: one, b: null, e: {{f: 1}}}}\n#: chart/text.txt\nfirst\nsecond\n#: inline.yaml\ne: {{g: 2}}\n"
    ));
    repo.edit(
        "chart/templates/map.yaml",
        "data:\n",
        "data:\n  kube: {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has \"x/v1\" }}\n",
    );
    for (options, arguments) in [
        (
            "valueFiles: [one.yaml], valuesObject: {e: {g: 2}}",
            "--include-crds --values chart/one.yaml --values inline.yaml",
        ),
        ("skipCrds: true, releaseName: own, namespace: other", "--name-template own --namespace other"),
        ("skipCrds: true, kubeVersion: 1.30.2, apiVersions: [x/v1]", "--kube-version 1.30.2 --api-versions x/v1"),
        (
            "skipCrds: true, parameters: [{name: a, value: '1', forceString: true}, {name: b, value: '2'}, {name: 'l[1].x', value: 'a,b'}, {name: c, value: 'null'}]",
            r"--set b=2 --set l[1].x=a\,b --set c=null --set-string a=1",
        ),
        ("skipCrds: true, fileParameters: [{name: e.f, path: text.txt}]", "--set-file e.f=chart/text.txt"),
    ] {
        write_application(&repo, &format!("path: chart, helm: {{{options}}}"));
        let helm = Run::of(
            repo.command("helm").args(["template", "chart", "--name-template", "web"]).args(arguments.split(' ')),
        );
        repo.write("theirs.yaml", helm.success());
        assert_eq!(objects(&repo, "app.yaml:web"), objects(&repo, "theirs.yaml"), "{options}");
    }
}
