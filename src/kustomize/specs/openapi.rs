//! `openapi`: the schema by which patches merge.
//!
//! A build has one schema. The first kustomization to name one sets it for all that is built from then on, in the
//! layers above it and beside it too.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::exec::fingerprint;
use crate::kustomize::EffectKind;
use crate::kustomize::layer::Layer;
use crate::kustomize::state::State;
use crate::objects::Schema;
use crate::trace::{Code, OrAt, Problem, Result};
use crate::yaml::{Dialect, Node};

const BUILTIN_VERSION: &str = "v1.21.2";

#[derive(Clone)]
pub struct ChosenSchema {
    pub schema: Arc<Schema>,
    document: Node,
    digest: Arc<str>,
    keeps_builtin: bool,
}

impl ChosenSchema {
    fn new(document: Node, digest: Arc<str>, keeps_builtin: bool) -> Self {
        let below = if keeps_builtin { Schema::builtin().clone() } else { Schema::default() };
        Self { schema: Arc::new(below.with_openapi(&document)), document, digest, keeps_builtin }
    }

    /// The schema as it turns out when it is chosen after all that `state` holds. It replaces the built-in one, unless
    /// kustomize has had to look at that already: for a patch, or for the scope of a kind that it does not know.
    pub fn after(&self, state: &State) -> Self {
        let patched = || {
            let logs = state.log.with_included();
            logs.iter()
                .flat_map(|log| &log.effects)
                .any(|effect| effect.kind == EffectKind::Patch && effect.matched > 0)
        };
        let unknown = || state.objects.iter().any(|object| Schema::builtin().shape_of(object.root()).is_none());
        if self.keeps_builtin || !(patched() || unknown()) {
            return self.clone();
        }
        Self::new(self.document.clone(), self.digest.clone(), true)
    }
}

impl PartialEq for ChosenSchema {
    fn eq(&self, other: &Self) -> bool {
        (&self.digest, self.keeps_builtin) == (&other.digest, other.keeps_builtin)
    }
}

impl Eq for ChosenSchema {}

impl Hash for ChosenSchema {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.digest.hash(hasher);
    }
}

/// Takes the layer's own schema, if it names one and is the first to.
pub fn choose_schema(layer: &Layer, state: &mut State) -> Result<()> {
    let settings = layer.kustomization.fields().pairs("openapi")?;
    let setting = |name: &str| settings.iter().find(|(key, _)| key.as_str() == name).map(|(_, value)| value);
    let file = setting("path").map(|path| layer.read(path).map(|file| (file, path.at))).transpose()?;
    if state.schema.is_some() {
        return Ok(());
    }
    let invalid = |message: &str| Problem::error(Code::Openapi, message);
    state.schema = match (file, setting("version")) {
        (Some(_), Some(version)) => {
            return Err(invalid("openapi has both a path and a version").at(version.at).hint("keep one"));
        }
        (Some((file, at)), None) => {
            let documents = layer.context.cache.documents(&file, Dialect::Standard).through(at)?;
            let document = documents.first().cloned().unwrap_or_else(|| Node::null(None));
            let parts = [Some(&document), document.get("definitions"), document.get("paths")];
            if let Some(odd) = parts.into_iter().flatten().find(|part| !part.is_map() && !part.is_null()) {
                let problem = invalid(&format!("an OpenAPI document has a map here, not {}", odd.kind_name()));
                return Err(problem.at(odd.at).hint("`kustomize openapi fetch` prints one").through(at));
            }
            Some(ChosenSchema::new(document, fingerprint(&file.bytes).into(), false).after(state))
        }
        (None, Some(version)) if version.as_str() == BUILTIN_VERSION => {
            Some(ChosenSchema::new(Node::null(None), BUILTIN_VERSION.into(), true))
        }
        (None, Some(version)) if !version.is_empty() => {
            let problem = invalid(&format!("there is no built-in schema {version}")).at(version.at);
            return Err(problem.hint(format!("write {BUILTIN_VERSION}, or give a `path`")));
        }
        (None, _) => None,
    };
    Ok(())
}
