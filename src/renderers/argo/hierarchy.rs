//! From an entry down to one of its Applications, however deeply that is nested or generated.

use std::sync::Arc;

use parking_lot::RwLock;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::catalog::Catalog;
use super::kept::{Findings, Kept};
use super::member::{GROUP, Member, hash_of};
use super::{Argo, application, join, outline, set, waiting};
use crate::files::{Entry, Files, Recent};
use crate::kustomize::kustomization_in;
use crate::render::{Claim, Handoff, Job, Outline, Output, Target, Via};
use crate::trace::{Code, Problem, Result, nearest};

const MAX_DEPTH: usize = 32;
const MAX_MEMBERS: usize = 100_000;
/// How often one line may define an Application on the way down, as in a chart that deploys itself with other values.
const MAX_REPEATS: usize = 4;

/// What an entry, an Application or an ApplicationSet outputs.
pub struct Deployed {
    pub output: Output,
    pub members: Vec<Member>,
    /// The renders of its sources, which others share for as long as they are held here.
    _sources: Vec<Arc<Kept<Output>>>,
}

impl Deployed {
    pub fn new(output: Output, sources: Vec<Arc<Kept<Output>>>) -> Self {
        Self { members: Member::all_in(&output.objects), output, _sources: sources }
    }
}

impl Findings for Deployed {
    fn findings(&self) -> &[Problem] {
        &self.output.findings
    }
}

/// The names that lead from the entry to a member's parent.
type Route = Arc<[String]>;

#[derive(Default)]
struct Cache {
    /// By entry and member. The entry itself has no name.
    deployed: Recent<(Target, String), Arc<Kept<Deployed>>>,
    /// Where each member has been seen, shortest first. Looking there first spares a render of all its cousins.
    routes: RwLock<FxHashMap<(Target, String), Vec<Route>>>,
}

/// A member, and the output that holds it.
#[derive(Clone)]
pub struct Link {
    pub parent: Arc<Kept<Deployed>>,
    pub member: Member,
}

pub struct Hierarchy<'a> {
    job: Job<'a>,
    entry: Target,
    cache: Arc<Cache>,
    pub catalog: Arc<Catalog>,
    pub top: Arc<Kept<Deployed>>,
}

impl<'a> Hierarchy<'a> {
    pub fn open(job: &Job<'a>, entry: Target) -> Result<Self> {
        let cache = job.session.cache::<Cache>();
        let top = Kept::get(job, &cache.deployed, (entry.clone(), String::new()), 0, |job| {
            Ok(Deployed::new(render_entry(job, &entry)?, Vec::new()))
        });
        match top.used_by(job) {
            Ok(deployed) if !deployed.members.is_empty() => {}
            Err(problem) if top.reads.files().iter().any(|file| file.mentions(GROUP)) => {
                return Err(problem);
            }
            _ => return Err(job.unclaimed()),
        }
        Ok(Self { job: *job, entry, cache, catalog: Catalog::of(job)?, top })
    }

    pub fn render(&self, name: &str) -> Result<Output> {
        let chain = self.find(name)?;
        let mut settings_used = Vec::new();
        for link in &chain {
            settings_used.extend_from_slice(&link.parent.used_by(&self.job)?.output.settings_used);
        }
        let Some((own, above)) = chain.split_last() else { return Err(self.job.unclaimed()) };
        refuse_endless(&own.member, above)?;

        let deployed = self.deployed_by(&own.member);
        if deployed.value.as_ref().is_err_and(|problem| problem.need.is_some()) {
            self.job.note_inputs([own.member.object.root()], &deployed.reads, self.catalog.version);
        }
        let deployed = deployed.used_by(&self.job).map_err(Problem::advisory)?;
        let mut output = deployed.output.clone();
        if !own.member.is_set() {
            application::check(&self.job, &self.catalog, &chain, &mut output);
        }
        output.outlines = self.outlines(&chain, &deployed.members);
        output.settings_used.extend(settings_used);
        output.settings_used.sort();
        output.settings_used.dedup();
        Ok(output)
    }

    /// What a member outputs. Its reads are not yet counted as the job's.
    pub fn deployed_by(&self, member: &Member) -> Arc<Kept<Deployed>> {
        let target = join(&self.entry, &member.name);
        let job = Job { target: &target, ..self.job };
        let inputs = hash_of((member.fingerprint, self.catalog.version));
        Kept::get(&job, &self.cache.deployed, (self.entry.clone(), member.name.clone()), inputs, |job| {
            let outcome = match member.is_set() {
                true => set::render(job, &self.catalog, member).map(|output| Deployed::new(output, Vec::new())),
                false => application::render(job, &self.catalog, member),
            };
            if outcome.as_ref().is_err_and(|problem| problem.need.is_some()) {
                waiting::read_local_files(job, &self.catalog, member)?;
            }
            let mut deployed = outcome?;
            deployed.output.destination =
                Some(Arc::new(super::destination::of(&self.entry, &self.catalog, member, &deployed)));
            deployed.output.findings = deployed.output.findings.into_iter().map(Problem::advisory).collect();
            Ok(deployed)
        })
    }

    /// The outlines of the `children` of the last member of `chain`, or of the entry. One that is defined further up
    /// too, as an Application that manages itself is, stays where it is.
    pub fn outlines(&self, chain: &[Link], children: &[Member]) -> Vec<Outline> {
        if children.is_empty() {
            return Vec::new();
        }
        let mut listed: FxHashSet<&str> =
            chain.iter().flat_map(|link| members_of(&link.parent)).map(|member| member.name.as_str()).collect();
        let parent = match chain.last() {
            Some(link) => Some(self.target_of(&link.member)),
            None => self.job.files.entry(&self.entry.path).eq(&Entry::Dir).then(|| self.entry.clone()),
        };
        let route: Route = chain.iter().map(|link| link.member.name.clone()).collect();
        let mut outlines = Vec::new();
        for child in children.iter().filter(|child| listed.insert(&child.name)) {
            self.remember(child, &route);
            outlines.push(outline::of(&self.job, &self.catalog, child, self.target_of(child), parent.as_ref()));
        }
        outlines
    }

    fn target_of(&self, member: &Member) -> Target {
        let short = join(&self.entry, &member.name);
        if self.job.is_taken(&short, &Argo, Claim::Abbreviation) {
            join(&self.entry, &member.full_name())
        } else {
            short
        }
    }

    fn route_key(&self, name: &str) -> (Target, String) {
        (self.entry.clone(), name.strip_prefix("Application/").unwrap_or(name).to_owned())
    }

    fn remember(&self, member: &Member, route: &Route) {
        let mut all = self.cache.routes.write();
        let routes = all.entry(self.route_key(&member.name)).or_default();
        if !routes.contains(route) {
            routes.push(route.clone());
            routes.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        }
    }

    /// The members from the entry down to the one called `name`. Of several, the one nearest to the entry counts.
    fn find(&self, name: &str) -> Result<Vec<Link>> {
        let routes = self.cache.routes.read().get(&self.route_key(name)).cloned().unwrap_or_default();
        let mut failure = None;
        for route in std::iter::once(&Route::default()).chain(&routes) {
            match self.follow(route, name) {
                Ok(Some(chain)) => return Ok(chain),
                Ok(None) => {}
                Err(problem) => failure = failure.or(Some(problem)),
            }
        }
        // Where it was last seen cannot be rendered, so it is not known to be gone.
        self.search(name).map_err(|missing| failure.unwrap_or(missing))
    }

    fn follow(&self, route: &[String], name: &str) -> Result<Option<Vec<Link>>> {
        let mut chain = Vec::new();
        let mut parent = self.top.clone();
        for step in route {
            let Some(link) = link_to(&parent, step) else { return Ok(None) };
            parent = self.deployed_by(&link.member);
            let unknown = match &parent.value {
                Err(problem) => Some(problem),
                Ok(deployed) => deployed.output.findings.iter().find(|finding| finding.need.is_some()),
            };
            let next = route.get(chain.len() + 1).map_or(name, String::as_str);
            if let Some(problem) = unknown.filter(|_| link_to(&parent, next).is_none()) {
                return Err(problem.clone().advisory());
            }
            chain.push(link);
        }
        Ok(link_to(&parent, name).map(|link| [chain, vec![link]].concat()))
    }

    /// Renders one level after another. In each, the ApplicationSets go first, since they are quick.
    fn search(&self, name: &str) -> Result<Vec<Link>> {
        let mut seen: FxHashMap<String, Option<Problem>> = FxHashMap::default();
        let mut level: Vec<(Vec<Link>, Arc<Kept<Deployed>>)> = vec![(Vec::new(), self.top.clone())];
        let mut waiting: Vec<Vec<Link>> = Vec::new();
        let mut reads = Vec::new();
        while !level.is_empty() && seen.len() <= MAX_MEMBERS {
            self.job.cancel.check()?;
            for (above, parent) in level {
                if let Some(link) = link_to(&parent, name) {
                    return Ok([above, vec![link]].concat());
                }
                if let Some(link) = above.last() {
                    let problems = parent.value.as_ref().map_or_else(std::slice::from_ref, Findings::findings);
                    let failure = problems.iter().find(|problem| parent.value.is_err() || problem.need.is_some());
                    seen.insert(link.member.name.clone(), failure.cloned());
                }
                for member in members_of(&parent) {
                    if !seen.contains_key(&member.name) && refuse_endless(member, &above).is_ok() {
                        seen.insert(member.name.clone(), None);
                        let link = Link { parent: parent.clone(), member: member.clone() };
                        waiting.push([above.as_slice(), &[link]].concat());
                    }
                }
                reads.push(parent.reads.clone());
            }
            let is_set = |chain: &Vec<Link>| chain.last().is_some_and(|link| link.member.is_set());
            let has_sets = waiting.iter().any(is_set);
            let due: Vec<_> = waiting.extract_if(.., |chain| is_set(chain) || !has_sets).collect();
            let render = |chain: Vec<Link>| Some((self.deployed_by(&chain.last()?.member), chain));
            level = due.into_par_iter().filter_map(render).map(|(deployed, chain)| (chain, deployed)).collect();
        }
        reads.into_iter().for_each(|reads| self.job.files.include(reads));
        Err(self.not_found(name, seen))
    }

    fn not_found(&self, name: &str, seen: FxHashMap<String, Option<Problem>>) -> Problem {
        const SHOWN: usize = 5;
        let mut seen: Vec<_> = seen.into_iter().collect();
        seen.sort_by(|a, b| a.0.cmp(&b.0));
        let names = || seen.iter().map(|(name, _)| name.as_str());
        let spelled = |names: &[&str]| {
            names.iter().map(|name| join(&self.entry, name).to_string()).collect::<Vec<_>>().join(", ")
        };
        let hint = match &nearest(name, names())[..] {
            [] => format!("it deploys {}", spelled(&names().take(SHOWN).collect::<Vec<_>>())),
            near => format!("did you mean {}?", spelled(near)),
        };
        let failures = seen.iter().filter_map(|(name, failure)| Some((join(&self.entry, name), failure.as_ref()?)));
        Problem::error(Code::UnknownTarget, format!("nothing in {} deploys {name}", self.entry)).hint(hint).hints(
            failures.take(SHOWN).map(|(target, failure)| format!("it may be in {target}, where {}", failure.message)),
        )
    }
}

pub fn members_of(deployed: &Kept<Deployed>) -> &[Member] {
    deployed.value.as_ref().map_or(&[], |deployed| &deployed.members)
}

fn link_to(parent: &Arc<Kept<Deployed>>, name: &str) -> Option<Link> {
    let member = members_of(parent).iter().find(|member| member.answers_to(name))?;
    Some(Link { parent: parent.clone(), member: member.clone() })
}

/// A bare folder with no kustomization or chart is taken as `kubectl apply -R` would take it.
fn render_entry(job: &Job, entry: &Target) -> Result<Output> {
    // Read again, so that the result depends on them.
    let settings = job.session.settings(job.files)?;
    let job = Job { target: entry, settings: &settings, ..*job };
    let is_plain_folder = entry.via == Via::Itself
        && job.files.entry(&entry.path) == Entry::Dir
        && job.files.entry(&entry.path.join("Chart.yaml")) == Entry::Missing
        && kustomization_in(job.files, &entry.path).is_none();
    if is_plain_folder { job.hand_to("plain", Handoff::of(&entry.path)) } else { job.render() }
}

fn refuse_endless(member: &Member, above: &[Link]) -> Result<()> {
    let at = member.object.place();
    let repeats = above.iter().filter(|link| at.is_some() && link.member.object.place() == at).count();
    if above.len() < MAX_DEPTH && repeats < MAX_REPEATS {
        return Ok(());
    }
    Err(Problem::error(Code::Cycle, "these Applications deploy one another without end")
        .at(at)
        .hint("look for an Application whose source makes a renamed copy of it")
        .advisory())
}
