//! Telling a target that is gone from one that cannot be seen, because of what deploys it or of a folder above it.

use super::Graph;
use super::discovery::is_only_a_folder;
use crate::files::{Entry, Files, Reader};
use crate::render::{Outline, Relation, Render, Target, TargetStatus};
use crate::trace::{Code, Problem};

/// The target whose output holds the object that deploys this one.
pub(super) fn deployer(outline: &Outline) -> Option<&Target> {
    let edge = outline.built_from.iter().find(|edge| edge.relation == Relation::DeployedBy)?;
    Some(&edge.target).filter(|deployer| **deployer != outline.target)
}

/// What deploys `target`, what deploys that, and so on: the outermost first.
pub fn deployers(graph: &Graph, target: &Target) -> Vec<Target> {
    let mut chain: Vec<Target> = Vec::new();
    while let Some(next) = graph.get(chain.last().unwrap_or(target)).and_then(deployer) {
        if next == target || chain.contains(next) {
            break;
        }
        chain.push(next.clone());
    }
    chain.reverse();
    chain
}

/// Why a target is not rendered, if the cause is `deployer`.
pub(super) fn blocked_by(deployer: &Render) -> Option<Problem> {
    match deployer.status() {
        TargetStatus::Rendered(_) => None,
        TargetStatus::Waiting(problem) | TargetStatus::Blocked(problem) => Some(problem.clone()),
        TargetStatus::Broken(error) => {
            let message = format!("{}, which deploys this, is broken: {}", deployer.target, error.message);
            Some(Problem::error(Code::Blocked, message).at(error.place).hints(error.hints.clone()))
        }
    }
}

/// Renders `target`. If it fails while one of its `deployers` does, that one is the cause.
pub(super) fn render_below(
    files: &dyn Files,
    target: &Target,
    deployers: &[Target],
    render: impl Fn(&Target) -> Render,
) -> Render {
    let own = render(target);
    if own.outcome.is_ok() || deployers.is_empty() {
        return own;
    }
    let reader = Reader::new(files);
    reader.include(own.reads.clone());
    for deployer in deployers.iter().map(render) {
        reader.include(deployer.reads.clone());
        if is_absent(&deployer, files) {
            break;
        }
        if let Some(problem) = blocked_by(&deployer) {
            return Render { outcome: Err(problem), reads: reader.finish(), ..own };
        }
    }
    reader.note_inputs(own.reads.inputs());
    Render { reads: reader.finish(), ..own }
}

/// Whether a render of `files` failed because they have no such target.
pub(super) fn is_absent(Render { target, outcome, .. }: &Render, files: &dyn Files) -> bool {
    outcome.as_ref().is_err_and(|error| {
        // A folder without a kustomization may be another tool's, whose failure is no absence.
        let is_nobodys = error.code == Code::NoKustomization && is_only_a_folder(files, target);
        let is_gone = files.entry(&target.path) == Entry::Missing || is_nobodys;
        error.code == Code::UnknownTarget || (is_gone && error.code != Code::FileUnreadable)
    })
}

/// Whether a problem is one that keeps a renderer from finding its target at all.
pub(super) fn hides_its_target(problem: &Problem) -> bool {
    use Code::{ControlCharacter, Encoding, FileUnreadable, JsonnetSyntax, LeadingTab, YamlSyntax};
    matches!(problem.code, ControlCharacter | Encoding | FileUnreadable | JsonnetSyntax | LeadingTab | YamlSyntax)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::files::{File, Listing, Memory, ReadError};
    use crate::render::Session;
    use crate::renderers::RENDERERS;
    use crate::workspace::two_revisions;

    /// As the disk answers about a folder that has no permissions.
    struct Locked(Memory);

    impl Files for Locked {
        fn entry(&self, path: &Path) -> Entry {
            if path.parent().is_some_and(|dir| dir.starts_with("/repo/locked")) {
                Entry::Missing
            } else {
                self.0.entry(path)
            }
        }

        fn read(&self, path: &Path) -> Result<File, ReadError> {
            self.list(path.parent().unwrap()).and_then(|_| self.0.read(path))
        }

        fn list(&self, dir: &Path) -> Result<Listing, ReadError> {
            if dir.starts_with("/repo/locked") {
                Err(ReadError::Other("permission denied".into()))
            } else {
                self.0.list(dir)
            }
        }
    }

    #[test]
    fn an_unreadable_folder_is_an_error_and_its_targets_are_not_deleted() {
        let files = Memory::fixture("#: locked/app/kustomization.yaml\nconfigMapGenerator: [{name: a}]\n");
        let both =
            two_revisions(&Session::new("/repo", RENDERERS), &files, &Locked(files.clone()), &Target::at("/repo"));
        let errors = both.targets.iter().map(|versions| versions.new.as_ref().unwrap().outcome.as_ref().unwrap_err());
        let messages: Vec<_> = errors.map(|error| error.message.as_str()).collect();
        assert_eq!(
            messages,
            ["cannot read /repo/locked: permission denied", "cannot read /repo/locked/app: permission denied"]
        );
    }
}
