//! Rendering many targets at once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Graph;
use super::discovery::{Discovery, is_folder};
use crate::files::Files;
use crate::render::{Outline, Render, Session, Target, Via};
use crate::trace::{Cancel, Code, Problem};

pub(super) const RENDER_THREAD: &str = "overlens-render";

pub struct Survey {
    /// With the targets that the renders revealed.
    pub graph: Arc<Graph>,
    /// Sorted by target.
    pub renders: Vec<Render>,
}

/// Renders every target under the folder `scope`, or else `scope` itself, and all that those reveal.
pub fn survey(session: &Session, files: &dyn Files, scope: &Target) -> Survey {
    survey_of(session, files, scope, &Discovery::run(session, files, Some(scope), None, &|_| {}).graph)
}

/// [`survey`], where the targets are `discovered` already.
pub(super) fn survey_of(session: &Session, files: &dyn Files, scope: &Target, discovered: &Arc<Graph>) -> Survey {
    survey_where(session, files, scope, discovered, |_| true)
}

/// The graph of the targets in `scope` and of what they are built from. It renders only what may reveal more.
pub fn map(session: &Session, files: &dyn Files, scope: &Target) -> Graph {
    let discovered = Discovery::run(session, files, Some(scope), None, &|_| {}).graph;
    let Survey { graph, renders } = survey_where(session, files, scope, &discovered, |outline| outline.may_deploy);
    let inside = graph.under(&scope.path).map(|outline| &outline.target);
    let inside = inside.filter(|target| scope.via == Via::Itself || *target == scope);
    graph.around(inside.chain(renders.iter().flat_map(revealed).map(|outline| &outline.target)))
}

fn survey_where(
    session: &Session,
    files: &dyn Files,
    scope: &Target,
    discovered: &Arc<Graph>,
    is_wanted: impl Fn(&Outline) -> bool,
) -> Survey {
    let mut wave: Vec<_> = if is_folder(files, scope) {
        let inside = discovered.under(&scope.path).filter(|outline| !outline.is_part && is_wanted(outline));
        inside.map(|outline| outline.target.clone()).collect()
    } else {
        Vec::from_iter(discovered.get(scope).is_none_or(&is_wanted).then(|| scope.clone()))
    };
    let mut rendered: FxHashMap<Target, Render> = FxHashMap::default();
    while !wave.is_empty() {
        let renders = render_all(session, files, &wave);
        let outlines = renders.iter().flat_map(revealed).filter(|outline| !outline.is_part && is_wanted(outline));
        wave = outlines.map(|outline| outline.target.clone()).collect();
        rendered.extend(renders.into_iter().map(|render| (render.target.clone(), render)));
        wave.retain(|target| !rendered.contains_key(target));
        wave.sort_unstable();
        wave.dedup();
    }
    let lone_member = matches!(scope.via, Via::Member(_)).then_some(scope);
    let graph = discovered.with_revealed(lone_member, |target| rendered.get(target).map_or(&[], revealed));
    let is_whole = |target: &Target| graph.get(target).is_none_or(|outline| !outline.is_part);
    let mut renders: Vec<_> = rendered.into_values().collect();
    renders.retain(|render| is_whole(&render.target) || (render.target == *scope && !is_folder(files, scope)));
    renders.sort_unstable_by(|a, b| a.target.cmp(&b.target));
    Survey { graph, renders }
}

/// In the order of `targets`.
pub fn render_all(session: &Session, files: &dyn Files, targets: &[Target]) -> Vec<Render> {
    let cancel = Cancel::default();
    targets
        .par_iter()
        .with_max_len(1)
        .map(|target| render_guarded(target, || session.render(files, target, &cancel)))
        .collect()
}

pub(super) fn revealed(render: &Render) -> &[Outline] {
    render.outcome.as_ref().map_or(&[], |output| &output.outlines)
}

pub(super) fn render_guarded(target: &Target, render: impl FnOnce() -> Render) -> Render {
    guarded(render).unwrap_or_else(|problem| Render {
        target: target.clone(),
        outcome: Err(problem),
        reads: Arc::default(),
    })
}

/// Turns a panic into a problem. Its message is left out, since it may quote a secret.
pub(super) fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, Problem> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| {
        Problem::error(Code::InternalError, "overlens ran into a fault of its own on this target")
            .hint("please report it, with what `overlens build` prints for the target")
    })
}

/// Whether a panic on this thread is caught and shown as a problem, so that a panic hook should leave it alone.
pub fn is_render_thread() -> bool {
    std::thread::current().name() == Some(RENDER_THREAD)
}
