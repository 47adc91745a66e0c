//! One pass over a render for every `$(NAME)`, substituted or not.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::automatic;
use super::declared::Declarations;
use super::undeclared::Undeclared;
use crate::objects::Object;
use crate::render::Output;
use crate::trace::{Action, Problem};
use crate::vars::auto::Reference;
use crate::vars::{Use, Variable, escaped_references, has_dollar, place_in, references, scan};
use crate::yaml::{FieldPath, Node, SCHEMA_KEY};

#[derive(Default)]
pub struct Scan {
    pub variables: Vec<Variable>,
    pub findings: Vec<Problem>,
}

/// A text that holds a reference, or did.
pub struct Spot<'a> {
    pub object: &'a Object,
    pub positions: Vec<usize>,
    pub node: &'a Node,
    /// The text before each substitution of vars, oldest first. Overlapping `varReference` entries make several.
    templates: Vec<&'a Node>,
}

impl Spot<'_> {
    pub fn use_of(&self, name: &str) -> Use {
        let field = FieldPath::of_positions(self.object.root(), &self.positions);
        let written = format!("$({name})");
        let holder = self.templates.iter().copied().find(|text| text.text().contains(&written)).unwrap_or(self.node);
        Use::new(self.object.id().clone(), field, place_in(holder, &written))
    }
}

pub fn of(output: &Output) -> Scan {
    // Local configuration is not printed, but vars read it and expand in it.
    let local = output.removed.iter().filter(|removed| removed.cause.detail == "local-config");
    let objects: Vec<&Object> = output.objects.iter().chain(local.map(|removed| &removed.object)).collect();
    let spots: Vec<Spot> = objects.par_iter().flat_map_iter(|object| spots(object)).collect();
    let expanded_automatically = output.facts.iter().any(|facts| facts.vars.automatic.is_some());
    let kinds: FxHashSet<&str> = objects.iter().map(|object| object.kind()).collect();

    let mut declarations = Declarations::new(&output.facts);
    let mut undeclared = Undeclared::new(&output.objects, declarations.names());
    let mut automatic = Vec::new();
    for spot in &spots {
        let templates = || spot.templates.iter().map(|template| template.text());
        if !expanded_automatically {
            distinct(templates()).for_each(|name| declarations.substituted(spot, name));
        }
        for name in distinct([spot.node.text()]) {
            if undeclared.runtime(spot, name) || templates().flat_map(escaped_references).any(|escaped| escaped == name)
            {
                continue;
            }
            if declarations.has(name) {
                declarations.left_literal(spot, name);
            } else if Reference::parse(name).is_some_and(|reference| kinds.contains(reference.kind)) {
                automatic.push((name, spot.use_of(name)));
            } else {
                undeclared.other(spot, name);
            }
        }
    }

    let mut scan = Scan::default();
    declarations.finish(&mut scan);
    undeclared.finish(&mut scan);
    if !expanded_automatically && !automatic.is_empty() {
        automatic::preview(&objects.into_iter().cloned().collect::<Vec<_>>(), automatic, &mut scan);
    }
    // A label or a patch puts one line into many fields.
    let mut seen = FxHashSet::default();
    scan.findings.retain(|finding| seen.insert((finding.place, finding.message.clone())));
    scan
}

fn distinct<'a>(texts: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let mut seen = FxHashSet::default();
    texts.into_iter().flat_map(references).filter(move |name| seen.insert(*name))
}

fn spots(object: &Object) -> Vec<Spot<'_>> {
    // Schemas are most of a large render, and their descriptions quote Kubernetes' own $(VAR_NAME).
    let skipped = (object.kind() == "CustomResourceDefinition").then_some(SCHEMA_KEY);
    let mut spots = Vec::new();
    scan(object.root(), skipped, &mut |positions, node| {
        let substitutions = node.versions().map(Node::last_step).filter(|step| step.action() == Action::Var);
        let mut templates: Vec<_> = substitutions.filter_map(|step| step.before).collect();
        if !templates.is_empty() || (has_dollar(node) && node.text().contains("$(")) {
            templates.reverse();
            spots.push(Spot { object, positions: positions.to_vec(), node, templates });
        }
    });
    spots
}
