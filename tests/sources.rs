//! Remote sources, fetched from real servers on loopback.
#![cfg(unix)]

mod common;
mod servers;

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use common::{Repo, Run};
use servers::{Http, PASSWORD, Registry, USER, basic, challenge, git_backend, header, sha256, silent, tarball};
use tiny_http::Response;

const FLUX_LAYER: &str = "application/vnd.cncf.flux.content.v1.tar+gzip";
const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

fn manifest(version: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: web}}\ndata: {{version: '{version}'}}\n")
}

/// A repository whose `k8s` folder tells which commit it is from: a tag's name, or `newest`.
fn upstream() -> Repo {
    let repo = Repo::new("#: k8s/kustomization.yaml\nresources: [web.yaml]\n");
    for version in ["v1.0.0", "v1.2.0", "v2.0.0"] {
        publish(&repo, version);
        repo.git(&format!("tag -a {version} -m release"));
    }
    publish(&repo, "newest");
    repo
}

fn publish(repo: &Repo, version: &str) {
    repo.write("k8s/web.yaml", manifest(version));
    repo.commit();
}

fn file_url(repo: &Repo) -> String {
    format!("file://{}", repo.root.display())
}

fn overlay(entry: &str) -> Repo {
    Repo::new(&format!("#: kustomization.yaml\nresources: ['{entry}']\n"))
}

/// Makes `c:app` deploy `k8s` from a source with this spec.
fn set_source(repo: &Repo, kind: &str, spec: &str) {
    let source =
        format!("{{apiVersion: source.toolkit.fluxcd.io/v1, kind: {kind}, metadata: {{name: s}}, spec: {{{spec}}}}}");
    let spec = format!("{{path: k8s, sourceRef: {{kind: {kind}, name: s}}}}");
    let app = format!(
        "{{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {{name: app}}, spec: {spec}}}"
    );
    repo.write("c/all.yaml", format!("{source}\n---\n{app}\n"));
}

fn set_release(repo: &Repo, source: &str, chart: &str) {
    let release = format!(
        "{{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {{name: chart}}, spec: {{{chart}}}}}"
    );
    repo.write(
        "k8s/all.yaml",
        format!("{{apiVersion: source.toolkit.fluxcd.io/v1, metadata: {{name: r}}, {source}}}\n---\n{release}\n"),
    );
    set_source(repo, "GitRepository", "url: 'https://git.example/own'");
    repo.write(".overlens.yaml", "sources: {s: .}");
}

fn chart(version: &str) -> Vec<u8> {
    let about = format!("{{apiVersion: v2, name: web, version: {version}}}");
    tarball(&[("web/Chart.yaml", &about), ("web/templates/web.yaml", &manifest("{{ .Chart.Version }}"))])
}

#[track_caller]
fn version(repo: &Repo, arguments: &str) -> String {
    repo.run(&format!("build --format json {arguments}")).json()[0]["data"]["version"].as_str().unwrap().into()
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
    assert!(!text.contains(PASSWORD) && !text.contains("wrong-word"), "{text}");
}

/// The content of every file in the cache and the rest of the home folder.
fn stored(repo: &Repo) -> String {
    let entries = ignore::WalkBuilder::new(repo.home()).standard_filters(false).build().map(Result::unwrap);
    entries.filter_map(|entry| std::fs::read_to_string(entry.path()).ok()).collect()
}

#[test]
fn a_remote_base_waits_for_a_fetch_and_then_works_offline() {
    let upstream = upstream();
    let repo = overlay(&format!("{}//k8s?ref=v1.2.0", file_url(&upstream)));
    assert_says(
        &repo.run("build").refusal(),
        &["repo@v1.2.0 is not fetched", "kustomization.yaml:1", "overlens fetch"],
    );
    assert!(!repo.home().join("cache").exists());
    assert_says(&repo.run("fetch").stderr, &["fetched 1 source"]);

    let place = format!("{}@v1.2.0//k8s/web.yaml:4", file_url(&upstream));
    drop(upstream);
    assert_eq!(version(&repo, "."), "v1.2.0");
    assert_says(&repo.run("why . ConfigMap/web data.version").success(), &[&place]);
    assert_says(&repo.run("fetch").stderr, &["nothing new to fetch"]);
}

#[test]
fn flux_builds_remote_bases_too() {
    let upstream = upstream();
    let repo = Repo::new(&format!("#: k8s/kustomization.yaml\nresources: ['{}//k8s?ref=v1.0.0']", file_url(&upstream)));
    set_source(&repo, "Bucket", "");
    assert_says(&repo.run("build c:app").refusal(), &["Bucket", "--source s=DIR"]);
    assert_eq!(version(&repo, "c:app --source s=. --fetch"), "v1.0.0");
}

#[test]
fn one_kustomization_of_a_bootstrapped_cluster_fetches_only_its_own_source() {
    let (repo, wanted, other) = (Repo::new(""), upstream(), upstream());
    let pair = |name: &str, url: &str, path: &str| {
        let head = |kind: &str, group: &str| {
            format!(
                "---\napiVersion: {group}.toolkit.fluxcd.io/v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: flux-system}}\n"
            )
        };
        let source = format!("{}spec: {{url: '{url}', ref: {{tag: v1.0.0}}}}\n", head("GitRepository", "source"));
        format!(
            "{source}{}spec: {{path: {path}, sourceRef: {{kind: GitRepository, name: {name}}}}}\n",
            head("Kustomization", "kustomize")
        )
    };
    repo.write("c/flux-system/gotk-sync.yaml", pair("flux-system", "https://git.example/own", "c"));
    repo.write("c/apps.yaml", pair("app", &file_url(&wanted), "k8s") + &pair("other", &file_url(&other), "k8s"));
    assert_eq!(version(&repo, "c:app --fetch"), "v1.0.0");
    assert_says(&repo.run("build c:other").refusal(), &["is not fetched"]);
}

#[test]
fn a_branch_moves_only_on_refresh() {
    let upstream = upstream();
    let repo = overlay(&format!("{}//k8s", file_url(&upstream)));
    assert_eq!(version(&repo, "--fetch"), "newest");
    publish(&upstream, "newer");
    assert_eq!(version(&repo, "--fetch"), "newest");
    assert_says(&repo.run("fetch --refresh").stderr, &["fetched file://"]);
    assert_eq!(version(&repo, "."), "newer");
    assert_says(&repo.run("fetch --refresh").stderr, &["unchanged file://"]);
}

#[test]
fn every_kind_of_git_ref_in_fluxs_order() {
    let (upstream, repo) = (upstream(), Repo::new(""));
    let commit = upstream.git("rev-parse v1.0.0^{commit}");
    upstream.git("update-ref refs/pull/7/head v1.2.0^{commit}");
    upstream.git("branch master v2.0.0");
    upstream.git("tag 4821937");
    let url = file_url(&upstream);
    for (reference, expected) in [
        ("", "v2.0.0"),
        ("branch: main", "newest"),
        ("branch: main, semver: 1.x", "v1.2.0"),
        ("semver: '>=1.0.0'", "v2.0.0"),
        ("semver: 1.x, tag: v2.0.0", "v2.0.0"),
        ("tag: v2.0.0, name: refs/pull/7/head", "v1.2.0"),
        (&format!("name: refs/heads/main, commit: '{}'", commit.trim()), "v1.0.0"),
        (&format!("commit: '{}'", &commit[..10]), "v1.0.0"),
    ] {
        set_source(&repo, "GitRepository", &format!("url: '{url}', ref: {{{reference}}}"));
        assert_eq!(version(&repo, "c:app --fetch"), expected, "{reference}");
    }
    for (reference, says) in [
        ("tag: v1.2.1", &["has no tag v1.2.1", "v1.2.0"][..]),
        ("semver: 3.x", &["has no tag in the range 3.x"]),
        (&format!("commit: '{}'", "a".repeat(40)), &["has no commit"]),
        ("name: '--upload-pack=touch ran'", &["has no ref"]),
        ("commit: '--all'", &["not a commit hash"]),
    ] {
        set_source(&repo, "GitRepository", &format!("url: '{url}', ref: {{{reference}}}"));
        assert_says(&repo.run("fetch").refusal(), says);
    }
}

#[test]
fn of_equal_versions_the_newer_commit_wins() {
    let (upstream, repo) = (upstream(), Repo::new(""));
    for (tag, year) in [("3.0.0+a", 2001), ("3.0.0+b", 2003), ("3.0.0+c", 2002)] {
        upstream.write("k8s/web.yaml", manifest(tag));
        let commit = "-c user.name=test -c user.email=test@example.invalid commit -am state".split(' ');
        Run::of(upstream.command("git").args(commit).env("GIT_COMMITTER_DATE", format!("{year}-01-01T00:00:00Z")))
            .success();
        upstream.git(&format!("tag {tag}"));
    }
    set_source(&repo, "GitRepository", &format!("url: '{}', ref: {{semver: 3.x}}", file_url(&upstream)));
    assert_eq!(version(&repo, "c:app --fetch"), "3.0.0+b");
}

#[test]
fn submodules_come_only_when_asked_for() {
    let (inner, outer, repo) =
        (upstream(), Repo::new("#: k8s/kustomization.yaml\nresources: [../lib/k8s]\n"), Repo::new(""));
    outer.commit();
    outer.git(&format!("-c protocol.file.allow=always submodule add -q {} lib", file_url(&inner)));
    outer.commit();
    let spec = format!("url: '{}', ref: {{branch: main}}", file_url(&outer));
    set_source(&repo, "GitRepository", &spec);
    assert_says(&repo.run("build c:app --fetch").refusal(), &["lib/k8s", "recurseSubmodules"]);
    set_source(&repo, "GitRepository", &format!("{spec}, recurseSubmodules: true"));
    assert_eq!(version(&repo, "c:app --fetch"), "newest");
    assert_eq!(version(&overlay(&format!("{}//k8s", file_url(&outer))), "--fetch"), "newest");

    assert_eq!(version(&outer, "k8s"), "newest");
    outer.git("submodule deinit -q lib");
    assert_says(&outer.run("build k8s").refusal(), &["git submodule update --init"]);
    let local = format!("build c:app --source s={}", outer.root.display());
    assert_says(&repo.run(&local).refusal(), &["git submodule update --init"]);
}

#[test]
fn a_password_in_a_url_works_and_is_never_shown_or_stored() {
    let upstream = upstream();
    let server = Http::git(&upstream.root, |_| PASSWORD);
    let with = |login: &str| {
        let repo = overlay(&format!("http://{login}{}/.git//k8s?ref=v1.0.0", server.host));
        repo.write("../home/.gitconfig", "[credential]\nhelper = store\n");
        repo
    };
    assert_says(&with("").run("fetch").refusal(), &["wants credentials", "credential helper"]);
    assert_says(&with(&format!("{USER}:wrong-word@")).run("fetch").refusal(), &["wants credentials"]);

    let repo = with(&format!("{USER}:{PASSWORD}@"));
    assert_says(&repo.run("build").refusal(), &["not fetched"]);
    assert_says(&repo.run("fetch").stderr, &["fetched 1 source"]);
    assert_says(&repo.run("why . ConfigMap/web data.version").success(), &["@v1.0.0//k8s/web.yaml"]);
    assert_says(&stored(&repo), &["v1.0.0"]);
}

#[test]
fn each_repository_gets_its_own_credentials_and_is_downloaded_once() {
    let upstream = upstream();
    ["one", "two"].iter().for_each(|name| drop(upstream.git(&format!("clone -q --bare . {name}.git"))));
    let server = Http::git(&upstream.root, |path| if path.starts_with("/one") { PASSWORD } else { "other" });
    let (repo, host) = (Repo::new(""), &server.host);
    for (dir, name) in [("a", "one"), ("b", "one"), ("c", "two")] {
        repo.write(
            &format!("{dir}/kustomization.yaml"),
            format!("resources: ['http://{host}/{name}.git/k8s?ref=main']"),
        );
    }
    repo.write("../home/.gitconfig", "[credential]\nhelper = store\nuseHttpPath = true\n");
    repo.write(
        "../home/.git-credentials",
        format!("http://{USER}:{PASSWORD}@{host}/one.git\nhttp://{USER}:other@{host}/two.git\n"),
    );
    assert_says(&repo.run("fetch").stderr, &["fetched 2 sources"]);
    let count = |name: &str| server.requests().iter().filter(|path| path.starts_with(name)).count();
    assert_eq!(count("/one"), count("/two"));
    assert_eq!([version(&repo, "b"), version(&repo, "c")], ["newest", "newest"]);
}

#[test]
fn ssh_goes_through_the_users_own_command_and_never_prompts() {
    let upstream = upstream();
    let repo = overlay(&format!("git@git.example:{}//k8s", upstream.root.display()));
    // It stands in for ssh: the last argument is the command for the other side.
    repo.write_program(
        "ssh",
        "#!/bin/sh\n[ \"$SSH_ASKPASS_REQUIRE\" = force ] || exit 1\nfor last; do :; done\nexec sh -c \"$last\"\n",
    );
    repo.write("../home/.gitconfig", format!("[core]\nsshCommand = {}/ssh\n", repo.root.display()));
    assert_eq!(version(&repo, "--fetch"), "newest");
}

#[test]
fn a_server_that_stalls_is_given_up_on() {
    let (_listener, host) = silent();
    let oci = Repo::new("");
    set_source(&oci, "OCIRepository", &format!("url: 'oci://{host}/web'"));
    for repo in [overlay(&format!("http://{host}/shop.git//k8s")), overlay(&format!("http://{host}/web.yaml")), oci] {
        let refusal = Run::of(repo.overlens().arg("fetch").env("OVERLENS_FETCH_TIMEOUT", "1")).refusal();
        assert_says(&refusal, &["sent nothing for 1s"]);
    }
}

#[test]
fn an_interrupted_fetch_and_concurrent_ones_leave_a_good_cache() {
    let upstream = upstream();
    let (arrived, arrival) = std::sync::mpsc::channel();
    let (gate, first, root) = (Arc::new(Mutex::new(())), AtomicBool::new(true), upstream.root.clone());
    let (closed, waiting) = (gate.lock().unwrap(), gate.clone());
    let server = Http::start(move |request| {
        if request.url().ends_with("/git-upload-pack") && first.swap(false, Ordering::Relaxed) {
            arrived.send(()).unwrap();
            drop(waiting.lock());
        }
        git_backend(&root, request)
    });
    let repo = overlay(&format!("http://{}/.git//k8s", server.host));
    let start = || repo.overlens().arg("fetch").stderr(Stdio::piped()).spawn().unwrap();

    let mut interrupted = start();
    arrival.recv().unwrap();
    interrupted.kill().unwrap();
    interrupted.wait().unwrap();
    drop(closed);
    assert_says(&repo.run("build").refusal(), &["not fetched"]);

    let outputs = [start(), start(), start()].map(|child| child.wait_with_output().unwrap());
    assert!(outputs.iter().all(|output| output.status.success()), "{outputs:?}");
    assert_eq!(outputs.iter().filter(|output| output.stderr.ends_with(b"fetched 1 source\n")).count(), 1);
    assert_eq!(version(&repo, "."), "newest");
}

#[test]
fn remote_files_are_resources_and_patches() {
    let files = [("/a/b/web.yaml", "plain"), ("/a/b/raw?ref=main", "patched")];
    let server = Http::files(files.map(|(path, version)| (path.into(), manifest(version).into())).into());
    let base = format!("http://{}/a/b", server.host);
    assert_eq!(version(&overlay(&format!("{base}/raw?ref=main")), "--fetch"), "patched");
    let repo = Repo::new(&format!(
        "#: kustomization.yaml\nresources: [{base}/web.yaml]\npatches: [{{path: '{base}/raw?ref=main'}}]"
    ));
    repo.run("fetch").success();
    assert_says(&overlay(&format!("{base}/gone.yaml")).run("fetch").refusal(), &["404"]);
    drop(server);
    assert_eq!(version(&repo, "."), "patched");
}

#[test]
fn a_registry_with_tokens_is_asked_as_dockers_helper_says() {
    let (layer, host) = (tarball(&[("k8s/web.yaml", &manifest("token"))]), Arc::new(Mutex::new(String::new())));
    let own_host = host.clone();
    let server = Http::start(move |request| match (request.url(), header(request, "Authorization")) {
        (url, login) if url.starts_with("/token?") && login == format!("Basic {}", basic(USER, PASSWORD)) => {
            Response::from_string(r#"{"token": "t1"}"#)
        }
        ("/v2/web/manifests/latest", "Bearer t1") => {
            Response::from_string(format!(r#"{{"layers": [{{"digest": "sha256:{}"}}]}}"#, sha256(&layer)))
        }
        (_, "Bearer t1") => Response::from_data(layer.clone()),
        _ => challenge(&format!(r#"Bearer realm="http://{}/token",service="tests""#, own_host.lock().unwrap())),
    });
    host.lock().unwrap().clone_from(&server.host);
    let repo = Repo::new("");
    set_source(&repo, "OCIRepository", &format!("url: 'oci://{}/web'", server.host));
    assert_says(&repo.run("fetch").refusal(), &["docker login"]);

    repo.write("../home/.docker/config.json", r#"{"credsStore": "tests"}"#);
    repo.write_program(
        "docker-credential-tests",
        &format!("#!/bin/sh\necho '{{\"Username\": \"{USER}\", \"Secret\": \"{PASSWORD}\"}}'"),
    );
    Run::of(repo.overlens().arg("fetch").env("PATH", &repo.root)).success();
    assert_eq!(version(&repo, "c:app"), "token");
}

fn log_in(repo: &Repo, registry: &Registry, password: &str) {
    let config = serde_json::json!({ "auths": { &registry.host: { "auth": basic(USER, password) } } });
    repo.write("../home/.docker/config.json", config.to_string());
}

#[test]
#[ignore = "needs docker-registry"]
fn oci_artifacts_by_every_kind_of_ref() {
    let repo = Repo::new("");
    let registry = Registry::start(repo.home().with_file_name("registry"));
    let layer = |version: &str| tarball(&[("k8s/web.yaml", &manifest(version)), ("k8s/.sops.yaml", "not: an object")]);
    let digests = ["1.0.0", "1.1.0", "1.2.0-rc.1", "latest"]
        .map(|tag| registry.push("web", tag, &[(FLUX_LAYER, &layer(tag)), ("application/x-other", &layer("second"))]));
    registry.push("web", "evil", &[(FLUX_LAYER, &tarball(&[("../../../../../../escaped", "x")]))]);
    let use_spec =
        |spec: &str| set_source(&repo, "OCIRepository", &format!("url: 'oci://{}/web', {spec}", registry.host));

    use_spec("insecure: true");
    assert_says(&repo.run("fetch").refusal(), &["wants credentials", "docker login"]);
    log_in(&repo, &registry, "wrong-word");
    assert_says(&repo.run("fetch").refusal(), &["refused the credentials"]);
    log_in(&repo, &registry, PASSWORD);
    for (spec, expected) in [
        ("ref: {}", "latest"),
        ("ref: {tag: 1.0.0}", "1.0.0"),
        ("ref: {tag: 1.0.0, semver: 1.x}", "1.1.0"),
        ("ref: {semver: '>=1.0.0-0', semverFilter: rc}", "1.2.0-rc.1"),
        (&format!("ref: {{semver: 1.x, digest: '{}'}}", digests[0]), "1.0.0"),
        ("layerSelector: {mediaType: application/x-other}", "second"),
    ] {
        use_spec(spec);
        assert_eq!(version(&repo, "c:app --fetch"), expected, "{spec}");
    }
    for (spec, says) in [
        ("ref: {tag: 1.0.1}", "has no tag 1.0.1"),
        ("layerSelector: {mediaType: text/plain}", "has no layer of type text/plain"),
        ("ref: {tag: evil}", "leads out of its folder"),
    ] {
        use_spec(spec);
        assert_says(&repo.run("fetch").refusal(), &[says]);
    }
    assert!(repo.home().ancestors().all(|dir| !dir.join("escaped").exists()));
}

#[test]
#[ignore = "needs docker-registry"]
fn charts_come_from_a_registry() {
    let repo = Repo::new("");
    let registry = Registry::start(repo.home().with_file_name("registry"));
    let [digest, _] = ["1.0.0", "1.1.0"].map(|tag| registry.push("charts/web", tag, &[(CHART_LAYER, &chart(tag))]));
    log_in(&repo, &registry, PASSWORD);
    let url = format!("oci://{}/charts", registry.host);
    for operation in ["copy", "extract"] {
        let spec = format!("{{url: '{url}/web', ref: {{tag: 1.0.0}}, layerSelector: {{operation: {operation}}}}}");
        set_release(&repo, &format!("kind: OCIRepository, spec: {spec}"), "chartRef: {kind: OCIRepository, name: r}");
        assert_eq!(version(&repo, "c:chart --fetch"), format!("1.0.0+{}", &digest["sha256:".len()..][..12]));
    }
    let newest = "chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: r}}}";
    set_release(&repo, &format!("kind: HelmRepository, spec: {{type: oci, url: '{url}'}}"), newest);
    assert_eq!(version(&repo, "c:chart --fetch"), "1.1.0");
}

/// Serves `web` 1.0.0 and 2.0.0, and a 3.0.0 that climbs out of its folder. `c:chart` asks for `version`.
fn helm_repository(version: &str) -> (Http, Repo) {
    let packages = [("1.0.0", chart("1.0.0")), ("2.0.0", chart("2.0.0")), ("3.0.0", tarball(&[("web/../../x", "x")]))];
    let entries =
        packages.iter().map(|(it, bytes)| format!("{{version: {it}, urls: [{it}.tgz], digest: '{}'}}", sha256(bytes)));
    let index = format!("entries: {{web: [{}]}}", entries.collect::<Vec<_>>().join(", "));
    let files = packages.into_iter().map(|(version, bytes)| (format!("/charts/{version}.tgz"), bytes));
    let server = Http::files(files.chain([("/charts/index.yaml".into(), index.into())]).collect());
    let (repo, source) =
        (Repo::new(""), format!("kind: HelmRepository, spec: {{url: 'http://{}/charts'}}", server.host));
    let chart =
        format!("chart: {{spec: {{chart: web, version: '{version}', sourceRef: {{kind: HelmRepository, name: r}}}}}}");
    set_release(&repo, &source, &chart);
    (server, repo)
}

#[test]
fn an_archive_that_climbs_out_is_refused() {
    let (_server, repo) = helm_repository("3.x");
    assert_says(&repo.run("fetch").refusal(), &["web/../../x leads out of its folder"]);
}

#[test]
fn a_charts_dependency_is_fetched_at_its_locked_version_and_a_bump_shows_in_a_diff() {
    let (server, _) = helm_repository("1.x");
    let listed = |version| {
        format!("dependencies: [{{name: web, version: '{version}', repository: 'http://{}/charts'}}]", server.host)
    };
    let repo = Repo::new("");
    repo.write("app/Chart.yaml", format!("apiVersion: v2\nname: app\nversion: 1.0.0\n{}", listed("<3")));
    repo.write("app/Chart.lock", format!("digest: sha256:0\n{}", listed("1.0.0")));
    repo.commit();
    repo.run("fetch").success();
    assert_eq!(version(&repo, "app"), "1.0.0");
    assert_eq!(repo.git("status --porcelain"), "");
    repo.edit("app/Chart.lock", "1.0.0", "2.0.0");
    assert_says(&repo.run("diff --ref HEAD --fetch").success(), &["ConfigMap/web", "data.version", "2.0.0"]);
}

#[test]
fn a_plain_fetch_brings_charts_for_later() {
    let (server, repo) = helm_repository("<3");
    repo.run("fetch").success();
    drop(server);
    assert_eq!(version(&repo, "c:chart"), "2.0.0");
}
