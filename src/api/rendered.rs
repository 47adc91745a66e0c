//! A target's objects, and the transforms on them.

use std::fmt;

use rayon::prelude::*;

use super::{Editor, Error, Object};
use crate::explain::{Explainer, Found};
use crate::objects::Transform;
use crate::render::Output;
use crate::trace::{Action, Cause, Code, FileId, Place, Problem};
use crate::yaml::{Node, Pen, emit_all};

/// The objects of one render, each field with its history.
///
/// A transform joins the history of each field that it writes, at the line of your code that called it. One that fails
/// changes nothing.
#[derive(Clone)]
pub struct Rendered {
    output: Output,
}

impl Rendered {
    pub(super) fn new(output: Output) -> Self {
        Self { output }
    }

    /// Every object, in output order.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = Object<'_>> {
        self.output.objects.iter().map(|object| Object::new(object, &self.output))
    }

    /// The object that `KIND/NAME` or `KIND/NAMESPACE/NAME` means, by its rendered name or its original one.
    ///
    /// # Errors
    ///
    /// If there is none, or more than one. The hints list the nearest.
    pub fn object(&self, name: &str) -> Result<Object<'_>, Error> {
        match Explainer::new(&self.output, false).find(name).map_err(Error::of)? {
            Found::Rendered(object) => Ok(Object::new(object, &self.output)),
            Found::Removed(removed) => {
                let message = format!("{} is removed here", removed.object.id());
                Err(Error::of(Problem::error(Code::ObjectRemoved, message).at(removed.at)))
            }
        }
    }

    /// All objects as one YAML stream. For a kustomization, these are the bytes that `kustomize build` prints.
    pub fn to_yaml(&self) -> String {
        emit_all(self.output.objects.par_iter().map(|object| object.root())).join("---\n")
    }

    /// Moves the images of Deployments, DaemonSets, StatefulSets, Jobs and CronJobs into `registry`. Up to two leading
    /// parts of each name go: `hub.example/acme/cache:7` becomes `REGISTRY/cache:7`.
    ///
    /// # Errors
    ///
    /// If one of them has no list of containers.
    #[track_caller]
    pub fn use_private_registry(&mut self, registry: &str) -> Result<(), Error> {
        self.apply(&Transform::PrivateRegistry(Node::string(registry, Some(caller()))))
    }

    /// Makes `secret` the one image pull secret of the same kinds.
    #[track_caller]
    pub fn set_image_pull_secret(&mut self, secret: &str) -> Result<(), Error> {
        self.apply(&Transform::ImagePullSecret(Node::string(secret, Some(caller()))))
    }

    /// Sets labels in each object's own metadata. Selectors and pod templates are left alone.
    #[track_caller]
    pub fn add_labels(
        &mut self,
        labels: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<(), Error> {
        let at = Some(caller());
        let labels =
            labels.into_iter().map(|(name, value)| (name.as_ref().to_owned(), Node::string(value.as_ref(), at)));
        self.apply(&Transform::Labels(Node::map_of(labels, at)))
    }

    /// Gives `namespace` to each namespaced object that has none.
    #[track_caller]
    pub fn set_default_namespace(&mut self, namespace: &str) -> Result<(), Error> {
        self.apply(&Transform::Namespace(Node::string(namespace, Some(caller()))))
    }

    /// Runs a transform of your own on each object. `name` is the [`detail`](crate::Step::detail) of its steps.
    ///
    /// # Errors
    ///
    /// The first that `change` returns.
    ///
    /// ```
    /// # let mut tree = overlens::Tree::new();
    /// # tree.write("web.yaml", "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 1}\n");
    /// let mut rendered = tree.render("web.yaml")?;
    /// rendered.transform("high availability", |editor| {
    ///     if editor.object().kind() == "Deployment" {
    ///         editor.set("spec.replicas", 3)?;
    ///     }
    ///     Ok(())
    /// })?;
    ///
    /// let steps = rendered.object("Deployment/web")?.why("spec.replicas")?;
    /// assert_eq!((steps[1].action(), steps[1].detail()), ("transform", "high availability"));
    /// assert_eq!((steps[1].before(), steps[1].after()), (Some(&1.into()), Some(&3.into())));
    /// # Ok::<(), overlens::Error>(())
    /// ```
    #[track_caller]
    pub fn transform(
        &mut self,
        name: &str,
        mut change: impl FnMut(&mut Editor<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let at = caller();
        let mut objects = self.output.objects.clone();
        let mut pen = Pen::new(Cause::detailed(Action::Transform, at.file, Some(at), name));
        objects.iter_mut().try_for_each(|object| change(&mut Editor::new(object, &mut pen, &self.output)))?;
        self.output.objects = objects;
        Ok(())
    }

    #[track_caller]
    fn apply(&mut self, transform: &Transform) -> Result<(), Error> {
        let mut objects = self.output.objects.clone();
        transform.apply(&mut objects, caller().file).map_err(Error::of)?;
        self.output.objects = objects;
        Ok(())
    }
}

/// The line of the user's code that made the current call.
#[track_caller]
pub(super) fn caller() -> Place {
    let location = std::panic::Location::caller();
    Place::new(FileId::new(location.file()), location.line(), location.column())
}

impl fmt::Debug for Rendered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.objects()).finish()
    }
}
