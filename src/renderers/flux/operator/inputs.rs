//! A ResourceSet's inputs: its own and those of its providers, combined by its strategy.

use std::collections::BTreeMap;

use super::GROUP;
use crate::objects::{Object, selects};
use crate::renderers::flux::key::{self, Key};
use crate::renderers::flux::scope::Scope;
use crate::settings::FILE_NAME;
use crate::trace::{Code, Need, OrAt, Problem, Result};
use crate::yaml::{self, Node};

const PROVIDER: &str = "ResourceSetInputProvider";
const MAX_PERMUTATIONS: usize = 10_000;

/// A map for each time that the templates are filled.
pub fn combined(scope: &Scope, set: &Object) -> Result<Vec<Node>> {
    let spec = key::spec(set);
    let mut unknown = Vec::new();
    let mut groups = vec![(set.name().to_owned(), with_provider(key::items(spec, "inputs").to_vec(), set))];
    for provider in providers(scope, set, &mut unknown)?.values() {
        let rows = exported(scope, set, provider).unwrap_or_else(|problem| {
            unknown.push(problem);
            Vec::new()
        });
        groups.push((provider.name().to_owned(), with_provider(rows, provider)));
    }
    let strategy = key::section(spec, "inputStrategy");
    // One unknown provider is a part of every permutation.
    let is_all_unknown = is_permuted(set) || groups.iter().all(|(_, rows)| rows.is_empty());
    if let Some(problem) = unknown.first().filter(|_| is_all_unknown) {
        return Err(problem.clone());
    }
    unknown.into_iter().for_each(|problem| scope.report(problem));
    match strategy.text_at(&["name"]) {
        "" | "Flatten" => Ok(groups.into_iter().flat_map(|(_, rows)| rows).collect()),
        "Permute" => {
            groups.retain(|(_, rows)| !rows.is_empty() || key::is_true(strategy, "includeEmptyProviders"));
            permutations(&groups).or_at(strategy.at)
        }
        _ => {
            Err(Problem::error(Code::FluxSpec, "the input strategy is Flatten or Permute")
                .at(key::place(strategy, "name")))
        }
    }
}

fn is_permuted(set: &Object) -> bool {
    key::spec(set).text_at(&["inputStrategy", "name"]) == "Permute"
}

/// By name, which is the order in which the operator takes them.
fn providers(scope: &Scope, set: &Object, unknown: &mut Vec<Problem>) -> Result<BTreeMap<String, Object>> {
    let mut found = Vec::new();
    for reference in key::items(key::spec(set), "inputsFrom") {
        let key = Key::new(PROVIDER, set.id().scope(), reference.text_at(&["name"]));
        let named = scope.find(&key);
        if let Some(selector) = reference.get("selector").filter(|_| key.name.is_empty()) {
            for provider in scope.look(&key) {
                if selects(selector, key::section(key::section(provider.root(), "metadata"), "labels"))? {
                    found.push(provider);
                }
            }
        } else if let Some(provider) = named {
            found.push(provider);
        } else if let Some(rows) = given_rows(scope, &key.name) {
            let metadata = [("name", &key.name), ("namespace", &key.namespace)];
            let metadata =
                Node::map_of(metadata.map(|(field, text)| (field, Node::string(text.clone(), rows.at))), rows.at);
            let stand_in = Node::map_of([("kind", Node::string(PROVIDER, rows.at)), ("metadata", metadata)], rows.at);
            found.push(Object::new(stand_in, key::layer(set)));
        } else {
            unknown.push(unknown_inputs(&key.name, "no file defines it").at(key::place(reference, "name")));
        }
    }
    Ok(found.into_iter().map(|provider| (provider.name().to_owned(), provider)).collect())
}

/// A provider's rows, each over its default values.
fn exported(scope: &Scope, set: &Object, provider: &Object) -> Result<Vec<Node>> {
    let spec = key::spec(provider);
    let at = key::place(spec, "type");
    let rows = match given_rows(scope, provider.name()) {
        Some(given) => {
            scope.note_setting(format!("inputProviders.{} in {FILE_NAME}", provider.name()));
            given.items().to_vec()
        }
        None if spec.text_at(&["type"]) != "Static" => {
            return Err(unknown_inputs(provider.name(), "it asks a service").at(at));
        }
        None if reads_id(set, provider) => {
            return Err(unknown_inputs(provider.name(), "the cluster makes its id from the object's UID").at(at));
        }
        None => vec![Node::map(Vec::new(), provider.place())],
    };
    let defaults = key::section(spec, "defaultValues").entries();
    let over_defaults = |mut row: Node| {
        for default in defaults.iter().filter(|default| default.key.text != "id") {
            if row.get(&default.key.text).is_none() {
                row.graft(default.key.clone(), default.value.clone());
            }
        }
        row
    };
    Ok(rows.into_iter().map(over_defaults).collect())
}

fn given_rows<'a>(scope: &Scope<'a>, provider: &str) -> Option<&'a Node> {
    scope.job.settings.node(&["inputProviders", provider])
}

fn reads_id(set: &Object, provider: &Object) -> bool {
    let holder = if is_permuted(set) { template_key(provider.name()) } else { "inputs".into() };
    let templates = yaml::inline(key::spec(set));
    let field = format!("{holder}.id");
    let goes_on = |end: usize| templates[end..].starts_with(|c: char| c.is_alphanumeric() || c == '_');
    templates.match_indices(&field).any(|(start, _)| !goes_on(start + field.len()))
}

fn unknown_inputs(provider: &str, reason: &str) -> Problem {
    Problem::error(Code::UnknownVariable, format!("the inputs from {provider} are unknown, since {reason}"))
        .hint(format!("give its rows in {FILE_NAME}: `inputProviders: {{{provider}: [{{id: \"1\"}}]}}`"))
        .needing(Need::Settings(format!("the rows of {provider}")))
}

fn with_provider(mut rows: Vec<Node>, provider: &Object) -> Vec<Node> {
    let at = provider.place();
    let version = format!("{GROUP}/v1");
    let parts = [
        ("apiVersion", &*version),
        ("kind", provider.kind()),
        ("name", provider.name()),
        ("namespace", provider.id().scope()),
    ];
    let identity = Node::map_of(parts.map(|(key, text)| (key, Node::string(text, at))), at);
    rows.iter_mut().for_each(|row| row.graft(yaml::Key::new("provider", at), identity.clone()));
    rows
}

/// Every choice of one row from each group, with each row under its provider's name.
fn permutations(groups: &[(String, Vec<Node>)]) -> Result<Vec<Node>> {
    let mut choices: Vec<Vec<(String, usize, &Node)>> = if groups.is_empty() { Vec::new() } else { vec![Vec::new()] };
    for (name, rows) in groups {
        if choices.len() * rows.len() > MAX_PERMUTATIONS {
            return Err(Problem::error(Code::Limit, format!("the inputs have over {MAX_PERMUTATIONS} permutations")));
        }
        let name = template_key(name);
        let mut longer = Vec::new();
        for choice in &choices {
            longer.extend(
                rows.iter().enumerate().map(|(index, row)| [&choice[..], &[(name.clone(), index, row)]].concat()),
            );
        }
        choices = longer;
    }
    let permutation = |choice: &Vec<(String, usize, &Node)>| {
        let spelled: Vec<_> = choice.iter().map(|(name, index, _)| format!("{name}={index}")).collect();
        let id = Node::string(adler2::adler32_slice(spelled.join("/").as_bytes()).to_string(), None);
        let rows = choice.iter().map(|(name, _, row)| (name.as_str(), (*row).clone()));
        Node::map_of(rows.chain([("id", id)]), choice[0].2.at)
    };
    Ok(choices.iter().map(permutation).collect())
}

/// An object's name as a template can spell it.
fn template_key(name: &str) -> String {
    name.split(['-', '.']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}
