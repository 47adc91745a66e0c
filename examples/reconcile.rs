//! What an operator does on each reconcile: render its package, adapt the objects to one custom resource, and be able
//! to say why. Run it with `cargo run --example reconcile`.

use overlens::{Error, Tree};

fn main() -> Result<(), Error> {
    let mut tree = Tree::new();
    tree.write("channels/stable", include_str!("operator/channels/stable")).write(
        "channels/packages/cache/1.0.0/manifest.yaml",
        include_str!("operator/channels/packages/cache/1.0.0/manifest.yaml"),
    );

    let mut rendered = tree.render("channels/stable:cache")?;
    rendered.use_private_registry("registry.example/mirror")?;
    rendered.set_image_pull_secret("mirror-login")?;
    rendered.add_labels([("addons.example/cache", "sessions")])?;
    rendered.set_default_namespace("caches")?;
    rendered.transform("spec.size", |editor| match editor.object().kind() {
        "Deployment" => editor.set("spec.replicas", 3),
        _ => Ok(()),
    })?;
    print!("{}", rendered.to_yaml());

    let cache = rendered.object("Deployment/cache")?;
    for field in ["spec.replicas", "spec.template.spec.containers[name=cache].image"] {
        println!("# why {cache} {field}");
        cache.why(field)?.iter().for_each(|step| println!("#   {step}"));
    }
    Ok(())
}
