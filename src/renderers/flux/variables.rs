//! The variables of one Kustomization: which definition wins, and what became of each use.

use indexmap::{IndexMap, IndexSet};

use super::config::{self, Datum};
use super::envsubst::{Lookup, Outcome};
use super::key::{self, Key};
use super::scope::Scope;
use crate::objects::Object;
use crate::render::Target;
use crate::trace::{Code, Place, Problem, Result, nearest};
use crate::vars::{Kind, Status, Use, Variable};
use crate::yaml::{Node, Source};

pub struct Definition {
    /// The text without its newlines, or why it is unknown.
    value: Result<String, String>,
    /// Whether Flux runs two lines of it together.
    has_lines: bool,
    pub at: Option<Place>,
    pub source: Option<Source>,
    /// For one that the user gave: `--var`, or the settings file.
    pub given_by: Option<&'static str>,
}

/// A ConfigMap or Secret of `substituteFrom` that no file defines.
struct Absent {
    key: Key,
    at: Option<Place>,
    optional: bool,
}

#[derive(Default)]
pub struct Variables {
    /// The last definition of each wins.
    definitions: IndexMap<String, Vec<Definition>>,
    absent: Vec<Absent>,
    uses: IndexMap<String, Vec<(Use, Outcome)>>,
    defaults: IndexMap<String, IndexSet<String>>,
    /// Whether Flux substitutes at all: with no variable it leaves even `$$` alone.
    pub active: bool,
}

impl Variables {
    pub fn of(scope: &Scope, kustomization: &Object) -> Result<Self> {
        let post_build = key::section(key::spec(kustomization), "postBuild");
        let mut this = Self::default();
        for reference in key::items(post_build, "substituteFrom") {
            let kind = reference.text_at(&["kind"]);
            let at = key::place(reference, "name");
            if !matches!(kind, "ConfigMap" | "Secret") {
                let problem = Problem::error(Code::FluxSpec, "variables come from a ConfigMap or a Secret");
                return Err(problem.at(key::place(reference, "kind")));
            }
            let key = Key::new(kind, kustomization.id().scope(), reference.text_at(&["name"]));
            match scope.find(&key) {
                Some(object) => config::data(&object).into_iter().try_for_each(|datum| this.define(datum))?,
                None => this.absent.push(Absent { key, at, optional: key::is_true(reference, "optional") }),
            }
        }
        for datum in config::data_at(kustomization, &["spec", "postBuild", "substitute"]) {
            this.define(datum)?;
        }
        this.active = !this.definitions.is_empty()
            || this.absent.iter().any(|absent| !absent.optional)
            || post_build.text_at(&["substituteStrategy"]) == "Always";
        if this.active || !this.absent.is_empty() {
            this.take_given(scope, &Key::of(kustomization));
        }
        Ok(this)
    }

    fn define(&mut self, Datum { name, at, source, value }: Datum) -> Result<()> {
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || name.chars().next().is_none_or(|first| first.is_ascii_digit()) {
            return Err(Problem::error(Code::FluxVariableName, format!("`{name}` cannot be the name of a variable"))
                .at(at)
                .hint("Flux refuses it even unused: a name holds letters, digits and `_`, and starts with no digit"));
        }
        let has_lines = value.as_ref().is_ok_and(|node| node.text().trim_matches('\n').contains('\n'));
        let value = value.map(|node| node.as_str().unwrap_or("").replace('\n', ""));
        self.definitions.entry(name).or_default().push(Definition {
            value,
            has_lines,
            at,
            source: Some(source),
            given_by: None,
        });
        Ok(())
    }

    fn take_given(&mut self, scope: &Scope, key: &Key) {
        let job = &scope.job;
        let entry = &scope.job.target.path;
        let members = [key.name.to_string(), key.member_name()].map(|name| Target::member(entry, name));
        let targets = [Target::at(entry), Target::renderer(entry, super::TOOL)].into_iter().chain(members);
        let spellings = targets.map(|target| target.spelled_from(&job.session.root));
        let settings: IndexMap<_, _> = spellings.flat_map(|spelling| job.settings.for_target(&spelling).vars).collect();
        let file = job.settings.file.map(Place::whole_file);
        let from_settings = settings.iter().map(|pair| (pair, file, crate::settings::FILE_NAME));
        for ((name, value), at, given_by) in
            from_settings.chain(job.session.flags.vars.iter().map(|pair| (pair, None, "--var")))
        {
            let definition = Definition {
                value: Ok(value.replace('\n', "")),
                has_lines: value.trim_matches('\n').contains('\n'),
                at,
                source: None,
                given_by: Some(given_by),
            };
            self.definitions.entry(name.clone()).or_default().push(definition);
            self.active = true;
        }
    }

    /// Whether there is anything to do or to say.
    pub fn matter(&self) -> bool {
        self.active || !self.absent.is_empty()
    }

    pub fn winner(&self, name: &str) -> Option<&Definition> {
        self.definitions.get(name)?.last()
    }

    pub fn lookup(&self, name: &str) -> Lookup<'_> {
        match self.winner(name).map(|definition| &definition.value) {
            Some(Ok(value)) => Lookup::Value(value),
            None if self.active => Lookup::Unset,
            _ => Lookup::Unknown,
        }
    }

    pub fn record(&mut self, name: &str, usage: Use, outcome: Outcome) {
        let uses = self.uses.entry(name.into()).or_default();
        let repeats = |(last, its): &(Use, Outcome)| {
            (&last.object, &last.field, last.at, *its) == (&usage.object, &usage.field, usage.at, outcome)
        };
        if !uses.last().is_some_and(repeats) {
            uses.push((usage, outcome));
        }
    }

    pub fn note_default(&mut self, name: &str, value: &str) {
        self.defaults.entry(name.into()).or_default().insert(value.into());
    }

    /// The rows of the Variables pane. Findings go to `scope`.
    pub fn report(&self, scope: &Scope) -> Vec<Variable> {
        let unused = self.definitions.iter().filter(|(name, definitions)| {
            !self.uses.contains_key(*name) && definitions.iter().any(|definition| definition.given_by.is_none())
        });
        self.uses.keys().chain(unused.map(|(name, _)| name)).map(|name| self.row(scope, name)).collect()
    }

    fn row(&self, scope: &Scope, name: &str) -> Variable {
        let uses = self.uses.get(name).map_or(&[][..], Vec::as_slice);
        let mut row = Variable::new(name, Kind::Flux, if uses.is_empty() { Status::Unused } else { Status::Resolved });
        row.uses = uses.iter().map(|(usage, _)| usage.clone()).collect();
        let lacking = uses.iter().find(|(_, outcome)| matches!(outcome, Outcome::Unset | Outcome::Unknown));
        let lacking = lacking.map(|(usage, _)| usage.at);
        let first = uses.first().and_then(|(usage, _)| usage.at);
        let give = format!("give it with --var {name}=VALUE, or under `vars` in {}", crate::settings::FILE_NAME);

        if let Some((winner, hidden)) = self.definitions.get(name).and_then(|definitions| definitions.split_last()) {
            (row.declared, row.source) = (winner.at, winner.source.clone());
            row.hidden = hidden.iter().rev().map(|loser| (loser.at, loser.source.clone())).collect();
            match &winner.value {
                Ok(value) => {
                    row.value = Some(Node::string(value.as_str(), winner.at));
                    row.note = winner.given_by.map(|giver| format!("given by {giver}"));
                    if winner.has_lines {
                        uses.iter().for_each(|(usage, _)| scope.report(joined_lines(name, usage, winner)));
                    }
                    if winner.given_by == Some(crate::settings::FILE_NAME) && !uses.is_empty() {
                        scope.note_setting(format!("vars.{name} in {}", crate::settings::FILE_NAME));
                    }
                }
                Err(reason) => {
                    (row.status, row.note) = (Status::Unknown, Some(reason.clone()));
                    if let Some(source) = winner.source.as_ref().filter(|_| !uses.is_empty()) {
                        scope.note_unknown(format!("the variable {name}"), source.node.text());
                    }
                    if let Some(at) = lacking {
                        let problem =
                            Problem::error(Code::UnknownVariable, format!("${{{name}}} is unknown: {reason}"));
                        scope.report(problem.at(at).related(winner.at, "defined here").hint(give));
                    }
                }
            }
            return row;
        }

        if let Some(defaults) = self.defaults.get(name).filter(|_| lacking.is_none()) {
            let values: Vec<_> = defaults.iter().map(|value| Node::string(value.as_str(), first)).collect();
            row.value = Some(if let [only] = &values[..] { only.clone() } else { Node::list(values, first) });
            row.is_default = true;
        }
        let holders: Vec<_> = self.absent.iter().map(|absent| absent.key.to_string()).collect();
        let origin = format!("it would come from {}, which only the cluster has", holders.join(" or "));
        let listed =
            |problem: Problem| self.absent.iter().fold(problem, |it, absent| it.related(absent.at, "listed here"));
        let near = nearest(name, self.definitions.keys()).first().map(|near| format!("did you mean {near}?"));
        match lacking {
            Some(at) if self.absent.is_empty() => {
                row.status = Status::Undefined;
                let ways = format!(
                    "define it under postBuild, give a default with ${{{name}:=text}}, or write $${{{name}}} to keep it"
                );
                scope.report(
                    Problem::error(Code::UndefinedVariable, format!("${{{name}}} is not defined"))
                        .at(at)
                        .hints(near)
                        .hint(ways),
                );
            }
            Some(at) => {
                (row.status, row.declared, row.note) = (Status::Unknown, self.absent[0].at, Some(origin.clone()));
                scope.note_unknown(format!("the variable {name}"), &origin);
                let problem = Problem::error(Code::UnknownVariable, format!("${{{name}}} is unknown: {origin}"));
                scope.report(listed(problem.at(at)).hints(near).hint(give));
            }
            None if self.absent.is_empty() => row.note = Some("not defined, so its default is used".into()),
            None => {
                row.note = Some(format!("its default is used, unless {} sets it", holders.join(" or ")));
                if self.absent.iter().any(|absent| !absent.optional) {
                    let problem =
                        Problem::warning(Code::AssumedDefault, format!("${{{name}}} takes its default, but {origin}"));
                    scope.report(listed(problem.at(first)).hint(give));
                }
            }
        }
        row
    }
}

fn joined_lines(name: &str, usage: &Use, definition: &Definition) -> Problem {
    Problem::warning(
        Code::SubstitutionJoinsLines,
        format!("${{{name}}} has several lines, and Flux runs them together"),
    )
    .at(usage.at)
    .related(definition.at, "defined here")
    .hint("pass the value as base64, or generate the object from a file")
}
