//! What a change of files, or a request, makes due.

use std::cmp::Reverse;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::coordinator::{Coordinator, DIFF_PATIENCE};
use super::git_baseline::GitBaseline;
use super::slot::{Slot, knows_its_reads};
use super::workers::Work;
use super::{Baseline, Event, TargetState};
use crate::files::{Changes, Listing, PathSearch, ReadError, is_editor_scratch};
use crate::render::Target;
use crate::sources::Policy;
use crate::trace::Need;
use crate::workspace::discovery::Discovery;
use crate::workspace::watch::Cue;

impl Coordinator {
    pub fn apply(&mut self, changes: &Changes) {
        self.files.apply(changes);
        self.history.note(&changes.before);
        let misled = self.workers.cancel_misled(&changes.before);
        let mut is_save = misled.iter().any(|work| matches!(work, Work::Render(_)));
        self.queue.extend(misled);

        // The selected target is on its way before the others are even looked at.
        let selected = self.dependents(self.selected.iter().map(|target| (target, &self.slots[target])), changes);
        if !selected.is_empty() {
            is_save = true;
            self.quiet_until = Some(Instant::now() + DIFF_PATIENCE);
        }
        self.want_renders(selected);
        self.start_selected();

        let others = self.dependents(self.slots.iter().filter(|(target, _)| !self.is_selected(target)), changes);
        // What a target reads is not known before its first render.
        let is_unsure = !self.status.discovered || self.slots.values().any(|slot| slot.state.latest.is_none());
        let in_git = |path: &&OsStr| Path::new(path).iter().any(|part| part == ".git");
        is_save |= !others.is_empty() || (is_unsure && !changes.after.contents.keys().all(in_git));
        self.want_renders(others);

        let edited = edited_paths(changes);
        if is_save && !edited.is_empty() {
            self.record_save(edited);
        }
        let is_discovering = self.workers.work().any(|work| *work == Work::Discover);
        let is_concerned =
            |last: &Arc<Discovery>| PathSearch::concerned_by(&changes.after, &*self.files).finds_in(&last.reads);
        self.queue.discover |= is_discovering || self.discovery.as_ref().is_some_and(is_concerned);
        self.queue.across |= !self.baseline.is_in_time();
        if self.git.as_ref().is_some_and(|git| !git.pointers.still_hold(&*self.files)) {
            self.set_baseline(self.baseline.clone());
        }
    }

    /// Those of `slots` whose renders depend on the changes.
    fn dependents<'a>(&self, slots: impl Iterator<Item = (&'a Target, &'a Slot)>, changes: &'a Changes) -> Vec<Target> {
        let mut search = PathSearch::concerned_by(&changes.after, &*self.files);
        let dependents = slots.filter(|&(_, slot)| {
            let Some(render) = &slot.state.latest else { return false };
            search.finds_in(&render.reads)
                || !render.reads.searches_hold(&*self.files)
                || (!knows_its_reads(render) && !changes.after.contents.is_empty())
        });
        dependents.map(|(target, _)| target.clone()).collect()
    }

    pub fn record_save(&mut self, files: Vec<PathBuf>) {
        self.history.save(files);
        if matches!(self.baseline, Baseline::Save(_)) {
            self.baseline = Baseline::LastSave;
        }
        let mut shared = self.shared.lock();
        if matches!(shared.baseline, Baseline::Save(_)) {
            shared.baseline = Baseline::LastSave;
        }
        shared.saves = self.history.saves();
        shared.post(Event::Saved);
        drop(shared);
        if !matches!(self.baseline, Baseline::Opened | Baseline::Git(_)) {
            self.forget_reach();
        }
        self.queue.reaches.extend(self.selected.clone());
    }

    fn forget_reach(&mut self) {
        self.workers.cancel(|work, _| matches!(work, Work::Reach(_)));
        self.queue.reaches.clear();
        let mut shared = self.shared.lock();
        self.trash.push(Box::new(std::mem::take(&mut shared.reach)));
        shared.post(Event::Compared);
    }

    /// Small targets go first: they are the bases of the large ones, and their marks come at once.
    fn want_renders(&mut self, mut targets: Vec<Target>) {
        targets.sort_by_cached_key(|target| Reverse(self.slots.get(target).map_or(0, Slot::size)));
        let mut shared = self.shared.lock();
        for target in targets {
            let slot = self.slots.entry(target.clone()).or_default();
            // One that is pending already has been cancelled if it was given an old answer.
            if !std::mem::replace(&mut slot.state.pending, true) {
                shared.states.insert(target.clone(), slot.state.clone());
                self.queue.renders.insert(target);
                self.round_began.get_or_insert_with(Instant::now);
            }
        }
    }

    pub fn want_comparisons(&mut self, target: &Target) {
        self.queue.across |= self.is_selected(target) && !self.baseline.is_in_time();
        self.queue.reaches.insert(target.clone());
    }

    /// Keeps a slot for each whole target of the graph, and for the selected one.
    pub fn match_slots_to_graph(&mut self) {
        let is_whole = |target: &Target| self.graph.get(target).is_some_and(|outline| !outline.is_part);
        let gone: Vec<_> =
            self.slots.keys().filter(|target| !is_whole(target) && !self.is_selected(target)).cloned().collect();
        gone.iter().for_each(|target| self.drop_slot(target));

        let whole = self.graph.outlines().iter().filter(|outline| !outline.is_part).map(|outline| &outline.target);
        let new = whole.rev().chain(&self.selected).filter(|target| !self.slots.contains_key(target));
        self.want_renders(new.cloned().collect());
    }

    fn drop_slot(&mut self, target: &Target) {
        self.workers.cancel(|work, _| matches!(work, Work::Render(own) | Work::Reach(own) if own == target));
        self.queue.renders.swap_remove(target);
        if self.graph.get(target).is_none() && self.slots.get(target).is_some_and(|slot| slot.state.good.is_some()) {
            self.deleted.insert(target.clone());
            self.queue.reaches.insert(target.clone());
        }
        let mut shared = self.shared.lock();
        self.trash.push(Box::new((
            self.slots.remove(target),
            shared.states.remove(target),
            shared.reach.remove(target),
        )));
        shared.post(Event::Graph);
    }

    pub fn select(&mut self, target: Target) {
        if self.is_selected(&target) {
            return;
        }
        let overtaken = self.workers.cancel(|work, is_urgent| is_urgent && *work != Work::Discover);
        self.queue.extend(overtaken);
        let last = self.selected.replace(target.clone());
        if let Some(last) = last.filter(|last| self.graph.get(last).is_none_or(|outline| outline.is_part)) {
            self.drop_slot(&last);
        }
        if !self.slots.contains_key(&target) {
            self.want_renders(vec![target.clone()]);
        }
        self.trash.push(Box::new(self.shared.lock().comparison.take()));
        self.want_comparisons(&target);
    }

    pub fn set_baseline(&mut self, baseline: Baseline) {
        self.git = match &baseline {
            Baseline::Git(reference) => Some(Arc::new(GitBaseline::new(&*self.files, &self.session.root, reference))),
            _ => None,
        };
        self.baseline = baseline;
        self.workers.cancel(|work, _| *work == Work::Across);
        self.queue.across = !self.baseline.is_in_time();
        self.forget_reach();
        if self.against_past().is_some() {
            self.queue.reaches.extend(self.slots.keys().chain(&self.deleted).cloned());
        } else if self.baseline.is_in_time() {
            self.trash.push(Box::new(self.shared.lock().comparison.take()));
        }
    }

    pub fn grant(&mut self, line: &str) {
        if let Err(problem) = self.session.consent.grant(line) {
            self.shared.lock().post(Event::Notice(problem));
        }
        self.render_afresh(|state| state.needs().iter().any(|need| matches!(need, Need::Consent(own) if own == line)));
    }

    pub fn fetch(&mut self, refresh: bool) {
        let sources = &self.session.sources;
        self.policy_to_restore.get_or_insert(sources.policy());
        sources.set_policy(if refresh { Policy::Refresh } else { Policy::Fetch });
        self.status.fetching = true;
        self.render_afresh(|state| refresh || state.needs().iter().any(|need| matches!(need, Need::Fetch(_))));
    }

    pub fn reload(&mut self) {
        let _never_started = self.cues.send(Cue::Everything);
        self.render_afresh(|_| true);
        if self.git.is_some() {
            self.set_baseline(self.baseline.clone());
        }
    }

    /// For a change that no read shows. Renders under way may have missed it, and start again.
    fn render_afresh(&mut self, is_concerned: impl Fn(&TargetState) -> bool) {
        let overtaken = self.workers.cancel(|work, _| *work != Work::Discover);
        self.queue.extend(overtaken);
        self.session.kustomize.forget_layers();
        let concerned = self.slots.iter_mut().filter(|(_, slot)| is_concerned(&slot.state));
        let concerned = concerned.map(|(target, slot)| {
            slot.outdate();
            target.clone()
        });
        let concerned = concerned.collect();
        self.want_renders(concerned);
        self.queue.discover = true;
        self.queue.across |= !self.baseline.is_in_time();
    }
}

/// The files that were edited, made or deleted, leaving out those that editors keep for themselves.
fn edited_paths(Changes { before, after }: &Changes) -> Vec<PathBuf> {
    let names = |listing: &Result<Listing, ReadError>| listing.clone().unwrap_or_default();
    let lacks = |listing: &Listing, name: &OsString| listing.binary_search_by(|(own, _)| own.cmp(name)).is_err();
    let came_or_went = after.listings.iter().flat_map(|(dir, now)| {
        let then = names(&before.listings[dir]);
        let now = names(now);
        let differing = then.iter().chain(now.iter()).filter(|(name, _)| lacks(&then, name) || lacks(&now, name));
        differing.map(|(name, _)| Path::new(dir).join(name)).collect::<Vec<_>>()
    });
    let paths = after.contents.keys().chain(after.entries.keys()).map(PathBuf::from).chain(came_or_went);
    paths.filter(|path| !path.file_name().is_some_and(is_editor_scratch)).collect()
}
