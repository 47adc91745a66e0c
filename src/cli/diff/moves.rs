//! Objects that only pass from one target to another, and targets that pass from one cluster to another.

use rustc_hash::FxHashSet;

use super::report::{Compared, Status};
use crate::diff::{Change, Sides, compare};
use crate::objects::Object;
use crate::render::{Output, Render, Target, Via};

/// For a target that now goes to another cluster, what the old one loses and what the new one gains.
pub fn split_by_cluster(compared: &Compared) -> Option<[Compared; 2]> {
    let [Some(old), Some(new)] = &compared.renders else { return None };
    let before = old.outcome.as_ref().ok()?;
    let after = new.outcome.as_ref().ok()?;
    let from = before.destination.as_ref()?;
    let to = after.destination.as_ref()?;
    if from.cluster == to.cluster || (from.server == to.server && !to.server.is_empty()) {
        return None;
    }
    let nothing = Output::default();
    let mut lost = Compared {
        diff: compare(before, &nothing, Sides::Versions),
        remark: Some(format!("it moves to {}, and its objects on {} are left unmanaged", to.cluster, from.cluster)),
        renders: [Some(old.clone()), None],
        ..Compared::new(&compared.target, Status::Deleted)
    };
    lost.diff.objects.iter_mut().for_each(|change| change.risks.clear());
    let gained = Compared {
        diff: compare(&nothing, after, Sides::Versions),
        renders: [None, Some(new.clone())],
        ..Compared::new(&compared.target, Status::Added)
    };
    Some([lost, gained])
}

/// A deleted target deletes no data if it was only renamed, or if it reached a cluster only through another target,
/// whose own changes tell. `old` are the renders of the revision that a change reaches.
pub fn drop_risks_of_moved_objects(targets: &mut [Compared], old: &[&Render]) {
    let mut arrivals = FxHashSet::default();
    for compared in targets.iter().filter(|compared| compared.status == Status::Added) {
        let home = home_of(compared);
        arrivals.extend(compared.diff.objects.iter().map(|change| (home.clone(), change.object.id().clone())));
    }
    for compared in targets.iter_mut().filter(|compared| compared.status == Status::Deleted) {
        let home = home_of(compared);
        let at_risk =
            compared.diff.objects.iter_mut().filter(|own| own.change == Change::Removed && !own.risks.is_empty());
        for change in at_risk {
            let is_taken_in = |other: &&Render| takes_in(other, &compared.target, &change.object);
            if arrivals.contains(&(home.clone(), change.object.id().clone())) || old.iter().any(is_taken_in) {
                change.risks.clear();
            }
        }
    }
}

/// The cluster, and the name of the object that deploys the target. A controller deletes what another name owned.
fn home_of(compared: &Compared) -> (String, String) {
    let cluster = compared.destination().map(|to| to.cluster.clone()).unwrap_or_default();
    let owner = if let Via::Member(name) = &compared.target.via { name.to_string() } else { String::new() };
    (cluster, owner)
}

/// Whether `render` has its own copy of `object` by way of the folder `source`.
fn takes_in(render: &Render, source: &Target, object: &Object) -> bool {
    let mut objects = render.outcome.iter().flat_map(|output| &output.objects);
    !matches!(source.via, Via::Member(_))
        && render.target != *source
        && render.reads.any_path(|path| path.parent() == Some(&source.path))
        && objects.any(|own| own.place() == object.place())
}
