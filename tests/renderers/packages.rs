use crate::*;

#[test]
fn a_channel_picks_its_version_and_two_can_be_compared() {
    let repo = Repo::example("operator");
    assert_says(
        &repo.run("tree").success(),
        &["channels/stable:cache  (channel, 1.0.0)", "channels/rapid:cache  (channel, 1.1.0)"],
    );
    assert_says(&repo.run("diff channels/stable:cache channels/rapid:cache").success(), &["cache:7.0", "cache:7.2"]);
    assert_says(&repo.run("build channels/packages/cache/1.0.0").refusal(), &["1.0.0:@package"]);
    assert_says(&repo.run("build channels/stable:queue").refusal(), &["lists no queue"]);
}

#[test]
fn other_files_feed_kustomize_byte_for_byte_and_objects_come_in_apply_order() {
    let repo = Repo::example("operator");
    let objects = objects(&repo, "channels/rapid:cache");
    assert_eq!(
        objects.iter().map(|object| text(&object["kind"])).collect::<Vec<_>>(),
        ["ConfigMap", "Deployment", "Service"]
    );
    assert_eq!(objects[0]["data"]["cache.conf"], repo.read("channels/packages/cache/1.1.0/cache.conf"));
}

#[test]
fn each_transform_is_a_step_at_its_setting() {
    let repo = Repo::example("operator");
    let history = |field: &str| steps(&repo, &format!("channels/stable:cache Deployment/cache '{field}'"));
    assert_eq!(
        history("spec.template.spec.containers[0].image"),
        ["defined channels/packages/cache/1.0.0/manifest.yaml:27", "image .overlens.yaml:4"]
    );
    assert_eq!(history("spec.template.spec.imagePullSecrets[0].name"), ["transform .overlens.yaml:5"]);
    assert_eq!(history(r#"metadata.labels["addons.example/cache"]"#), ["label .overlens.yaml:7"]);
    assert_eq!(history("metadata.namespace"), ["namespace .overlens.yaml:8"]);
    assert_eq!(
        objects(&repo, "channels/packages/cache/1.0.0:@package:1"),
        objects(&repo, "channels/stable:cache --no-settings")
    );
}

#[test]
fn only_the_files_directly_in_a_version_are_loaded() {
    let repo = Repo::example("operator");
    repo.write("channels/packages/cache/1.0.0/more/x.yaml", config_map("x"));
    repo.write("channels/packages/cache/1.0.0/NOTES", "{ not yaml");
    repo.write("channels/packages/cache/1.0.0/extra.txt", config_map("extra"));
    assert_eq!(names(&repo, "channels/stable:cache"), ["extra", "cache", "cache"]);
    repo.write("channels/packages/cache/1.0.0/kustomization.yaml", "resources: [more/x.yaml]\n");
    assert_says(&repo.run("build channels/stable:cache").refusal(), &["only the files that lie directly"]);
}
