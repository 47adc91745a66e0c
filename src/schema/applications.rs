//! Misspelt fields of Argo CD's Applications, whose CRD is seldom in the repository.
//!
//! Only a near miss is reported, since a later Argo CD may have more fields.

use super::Faults;
use crate::objects::Object;
use crate::trace::nearest;
use crate::yaml::Node;

const SPEC: &str =
    "destination ignoreDifferences info project revisionHistoryLimit source sourceHydrator sources syncPolicy";
const SOURCE: &str = "chart directory helm kustomize name path plugin ref repoURL tagPrefix targetRevision";
const DIRECTORY: &str = "disableExtensionFilter exclude include jsonnet recurse";
const HELM: &str = "apiVersions fileParameters ignoreMissingValueFiles kubeVersion namespace parameters passCredentials \
                    releaseName skipCrds skipSchemaValidation skipTests valueFiles values valuesObject version";
const KUSTOMIZE: &str = "apiVersions commonAnnotations commonAnnotationsEnvsubst commonLabels components \
                         forceCommonAnnotations forceCommonLabels ignoreMissingComponents images kubeVersion \
                         labelIncludeTemplates labelWithoutSelector namePrefix nameSuffix namespace patches replicas version";

pub fn validate<'a>(object: &'a Object, faults: &mut Faults<'a>) {
    let keys: &[&str] = match (object.id().gvk.group.as_str(), object.kind()) {
        ("argoproj.io", "Application") => &["spec"],
        ("argoproj.io", "ApplicationSet") => &["spec", "template", "spec"],
        _ => return,
    };
    let Some(spec) = object.root().dig(keys) else { return };
    check_keys(spec, "spec", SPEC, faults);
}

fn check_keys<'a>(map: &'a Node, name: &str, fields: &str, faults: &mut Faults<'a>) {
    for entry in map.entries() {
        let key = entry.key.text.as_str();
        if !fields.split(' ').any(|field| field == key) {
            if !nearest(key, fields.split(' ')).is_empty() {
                faults.unknown_field(entry, format_args!("`{name}`"), fields.split(' '));
            }
            continue;
        }
        let Some(inner) = fields_of(key) else { continue };
        for own in entry.value.items().iter().chain([&entry.value]) {
            check_keys(own, key, inner, faults);
        }
    }
}

fn fields_of(key: &str) -> Option<&'static str> {
    Some(match key {
        "source" | "sources" => SOURCE,
        "directory" => DIRECTORY,
        "helm" => HELM,
        "kustomize" => KUSTOMIZE,
        "destination" => "name namespace server",
        "syncPolicy" => "automated managedNamespaceMetadata retry syncOptions",
        "automated" => "allowEmpty enabled prune selfHeal",
        _ => return None,
    })
}
