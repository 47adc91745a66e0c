//! What the Why pane lists for a question. It is worked out off the thread that draws.

use std::sync::Arc;

use crate::diff::view::{Line, text_changes};
use crate::explain::{Explainer, Found, History, LayerNames, Link, Referrer, ReferrerIndex, WhyStep};
use crate::objects::{Id, Object, RemovedObject};
use crate::render::Render;
use crate::trace::{Observation, Place, Problem, Result};
use crate::yaml::{FieldPath, Node};

const MOST_CHANGED_LINES: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub enum Topic {
    Field(FieldPath),
    Object,
    /// A field or a `Kind/name` that the user expected to find.
    Missing(String),
}

#[derive(Clone)]
pub struct Question {
    pub render: Arc<Render>,
    pub referrers: Arc<ReferrerIndex>,
    pub object: Object,
    pub removal: Option<RemovedObject>,
    pub stage: Option<usize>,
    pub topic: Topic,
    /// The rows that were followed to other histories, in turn.
    pub trail: Vec<usize>,
    pub reveal: bool,
}

impl PartialEq for Question {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.render, &other.render)
            && self.object.shares(&other.object)
            && (self.stage, &self.topic, &self.trail, self.reveal)
                == (other.stage, &other.topic, &other.trail, other.reveal)
    }
}

pub enum Item {
    Section(&'static str),
    Step(WhyStep),
    /// A line of the text that the step above wrote, or of how it changed that text.
    Text(Box<Line>),
    /// The instruction behind the step above.
    Entry(Place),
    /// A field that the step above copied or followed.
    Source(Link, History),
    Removed(History),
    Referrer(Referrer),
    /// A condition of a template, and beneath it each value that it read.
    Condition(Option<Place>),
    Observed(Observation),
    /// The field whose history this is, where it stands in the output now.
    Owner(Id, FieldPath),
    Back,
}

#[derive(Default)]
pub struct Page {
    /// `Kind/name`, where the page is not about a field of the selected object.
    pub object: Option<String>,
    pub field: Option<FieldPath>,
    pub value: Option<Node>,
    pub items: Vec<Item>,
    pub layers: LayerNames,
    /// Why there is no history.
    pub miss: Option<Problem>,
}

impl Item {
    pub fn place(&self) -> Option<Place> {
        match self {
            Self::Step(step) => step.place,
            Self::Text(line) => line.origin.place(),
            Self::Entry(place) => Some(*place),
            Self::Source(_, history) | Self::Removed(history) => history.steps.last()?.place,
            Self::Referrer(referrer) => referrer.place,
            Self::Condition(place) => *place,
            Self::Observed(found) => found.at,
            Self::Section(_) | Self::Owner(..) | Self::Back => None,
        }
    }
}

impl Page {
    pub fn answer(question: &Question) -> Self {
        let Ok(output) = &question.render.outcome else { return Self::default() };
        let why = Explainer::new(output, question.reveal);
        let first = Self::first(why, question).unwrap_or_else(|miss| Self { miss: Some(miss), ..Self::default() });
        question.trail.iter().fold(first, |page, row| page.follow(why, *row).unwrap_or(page))
    }

    fn first(why: Explainer, question: &Question) -> Result<Self> {
        let object = &question.object;
        let page = match &question.topic {
            Topic::Object => Self::of_object(why, object, question.removal.as_ref(), &question.referrers),
            Topic::Field(field) => {
                let stage = question.stage.and_then(|stage| object.stages().get(stage));
                let earlier = stage.map(|stage| Object::new(stage.root.clone(), object.birth().layer));
                Self::of_field(why, earlier.as_ref().unwrap_or(object), field)?
            }
            Topic::Missing(text) if names_an_object(text) => {
                let found = why.find(text)?;
                let removal = if let Found::Removed(removal) = found { Some(removal) } else { None };
                return Ok(Self::of_object(why, found.object(), removal, &question.referrers));
            }
            Topic::Missing(text) => Self::of_field(why, object, &FieldPath::parse(text)?)?,
        };
        Ok(Self { layers: LayerNames::of(object), ..page })
    }

    fn of_field(why: Explainer, object: &Object, field: &FieldPath) -> Result<Self> {
        let mut page = Self::of_history(why, why.field(object, field)?);
        page.section("Removed below it", why.removed_fields(object, field).into_iter().map(Item::Removed));
        Ok(page)
    }

    fn of_history(why: Explainer, history: History) -> Self {
        let conditions = condition_items(&history);
        let mut page = Self { field: Some(history.field), value: history.value, ..Self::default() };
        for mut step in history.steps {
            // An entry just above the written line is in the excerpt already.
            let is_near = |entry: &Place| {
                step.place.is_some_and(|at| at.file == entry.file && at.line.wrapping_sub(entry.line) <= 2)
            };
            step.entry = step.entry.filter(|entry| !is_near(entry));
            let sources = step.sources.iter().map(|link| Item::Source(link.clone(), why.follow(link)));
            let lines = text_changes(step.before.as_ref(), step.after.as_ref()).into_iter();
            let lines = lines.take(MOST_CHANGED_LINES).map(|line| Item::Text(Box::new(line)));
            let beneath: Vec<_> = step.entry.map(Item::Entry).into_iter().chain(sources).chain(lines).collect();
            page.items.push(Item::Step(step));
            page.items.extend(beneath);
        }
        page.section("Present because", conditions.into_iter());
        page
    }

    fn of_object(why: Explainer, object: &Object, removal: Option<&RemovedObject>, referrers: &ReferrerIndex) -> Self {
        let biography = why.biography(object);
        let steps = biography.steps.into_iter().chain(removal.map(|removal| why.removal(removal)));
        let items = steps.map(Item::Step).collect();
        let layers = LayerNames::of(object);
        let mut page = Self { object: Some(object.id().to_string()), items, layers, ..Self::default() };
        let whole = why.field(object, &FieldPath::default());
        page.section("Present because", whole.as_ref().map(condition_items).unwrap_or_default().into_iter());
        if biography.names.len() > 1 {
            page.section("Names", biography.names.into_iter().map(Item::Step));
        }
        page.section(
            "Removed fields",
            why.removed_fields(object, &FieldPath::default()).into_iter().map(Item::Removed),
        );
        page.section("Referred to by", why.referrers(object, referrers).into_iter().map(Item::Referrer));
        page
    }

    fn section(&mut self, title: &'static str, items: impl ExactSizeIterator<Item = Item>) {
        if items.len() > 0 {
            self.items.push(Item::Section(title));
            self.items.extend(items);
        }
    }

    fn follow(&self, why: Explainer, row: usize) -> Option<Self> {
        let mut page = match self.items.get(row)? {
            Item::Source(link, history) => {
                let mut page = Self::of_history(why, history.clone());
                let owner = why.owner(link);
                page.items.extend(owner.map(|owner| Item::Owner(owner.id().clone(), link.field().clone())));
                Self {
                    object: Some(link.object().into()),
                    layers: owner.map(LayerNames::of).unwrap_or_default(),
                    ..page
                }
            }
            Item::Removed(history) => Self { layers: self.layers.clone(), ..Self::of_history(why, history.clone()) },
            _ => return None,
        };
        page.items.insert(0, Item::Back);
        Some(page)
    }

    /// The row to start on: the way back if there is one, else the step whose line is the one to edit.
    pub fn first_row(&self) -> usize {
        let own = self.items.iter().take_while(|item| !matches!(item, Item::Section(_))).enumerate();
        let last_step = own.filter(|(_, item)| matches!(item, Item::Step(_))).last();
        let is_gone = matches!(last_step, Some((_, Item::Step(step))) if step.removed);
        let starts_at_top = matches!(self.items.first(), Some(Item::Back)) || (self.field.is_none() && !is_gone);
        last_step.filter(|_| !starts_at_top).map_or(0, |(row, _)| row)
    }
}

fn condition_items(history: &History) -> Vec<Item> {
    let mut items = Vec::new();
    for condition in history.conditions() {
        items.push(Item::Condition(condition.at));
        items.extend(condition.found.iter().cloned().map(Item::Observed));
    }
    items
}

/// A field path has a slash only inside brackets.
fn names_an_object(text: &str) -> bool {
    text.split('[').next().is_some_and(|head| head.contains('/')) && !text.starts_with("metadata.")
}
