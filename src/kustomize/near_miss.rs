//! Why a selector chose nothing.

use crate::objects::{Criterion, Id, Object, Selector, SelectorField};
use crate::trace::{Place, Problem};

/// The object that a selector comes closest to, and each of its lines that this object fails.
#[derive(Clone, Debug)]
pub struct NearMiss {
    /// As in `Deployment/web`; for an images entry, the closest image.
    pub nearest: Option<(String, Option<Place>)>,
    pub failures: Vec<(Option<Place>, String)>,
}

impl NearMiss {
    pub fn of(selector: &Selector, objects: &[Object]) -> Self {
        let closeness =
            |object: &Object| -> f64 { selector.criteria.iter().map(|criterion| credit(criterion, object)).sum() };
        let scored = objects.iter().rev().map(|object| (closeness(object), object));
        let Some((_, nearest)) = scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(score, _)| *score >= 1.0) else {
            let absent =
                selector.criteria.iter().filter(|criterion| !objects.iter().any(|object| criterion.selects(object)));
            // The most telling line says it all, since the others may be right for the object that was meant.
            let failures = absent.take(1).map(|criterion| {
                (criterion.at, format!("no object has the {} {}", criterion.field.key(), criterion.text))
            });
            return Self { nearest: None, failures: failures.collect() };
        };
        let failed = selector.criteria.iter().filter(|criterion| !criterion.selects(nearest));
        Self {
            nearest: Some((nearest.id().to_string(), nearest.place())),
            failures: failed.map(|criterion| (criterion.at, describe(criterion, nearest))).collect(),
        }
    }

    /// For a patch or a generator that names its object outright. `at` gives the place of each part of the name.
    pub fn of_id(id: &Id, at: impl Fn(SelectorField) -> Option<Place>, objects: &[Object]) -> Self {
        let criteria =
            SelectorField::ALL.into_iter().filter_map(|field| Some(Criterion::exact(field, field.of(id)?, at(field))));
        Self::of(&Selector { criteria: criteria.collect(), at: None }, objects)
    }

    /// Adds the failing lines and the nearest object to a problem.
    pub fn explain(&self, mut problem: Problem) -> Problem {
        for (at, reason) in &self.failures {
            problem =
                if at.is_none() || *at == problem.place { problem.hint(reason) } else { problem.related(*at, reason) };
        }
        match &self.nearest {
            Some((name, at)) => problem.related(*at, format!("the nearest is {name}")),
            None => problem,
        }
    }

    pub fn first_place(&self) -> Option<Place> {
        self.failures.iter().find_map(|(at, _)| *at)
    }
}

/// Kind and name say the most about which object was meant, and a similar name says nearly as much as the same one.
fn credit(criterion: &Criterion, object: &Object) -> f64 {
    let similarity = || {
        strsim::normalized_levenshtein(
            &criterion.text.to_lowercase(),
            &criterion.field.of(object.id()).unwrap_or_default().to_lowercase(),
        )
    };
    match (criterion.field, criterion.selects(object)) {
        (SelectorField::Kind, true) => 2.5,
        (SelectorField::Name, true) => 2.0,
        (SelectorField::Kind | SelectorField::Name, false) => {
            Some(similarity()).filter(|alike| *alike > 0.3).map_or(0.0, |alike| 1.5 * alike)
        }
        (_, true) => 0.2,
        (_, false) => 0.0,
    }
}

fn describe(criterion: &Criterion, object: &Object) -> String {
    let id = object.id();
    let key = criterion.field.key();
    let wanted = if criterion.text.is_empty() { "\"\"" } else { &criterion.text };
    match criterion.field.of(id) {
        None => format!("{} does not match the {key} {wanted} at this point in the build", id.label()),
        Some(Id::CLUSTER) => format!("it asks for the namespace {wanted}, but {} is cluster-scoped", id.label()),
        Some(_) if criterion.field == SelectorField::Namespace && id.namespace.is_empty() => {
            format!("it asks for the namespace {wanted}, but {} has none at this point in the build", id.label())
        }
        Some(_)
            if criterion.text.is_empty()
                && matches!(criterion.field, SelectorField::Group | SelectorField::Version) =>
        {
            format!("it names no {key}: write `apiVersion: {}`, as {} has", id.gvk.api_version(), id.label())
        }
        Some("") => format!("it asks for the {key} {wanted}, but {} has none", id.label()),
        Some(found) => format!("it asks for the {key} {wanted}, but the {key} of {} is {found}", id.label()),
    }
}
