//! The schemas of custom resources that a repository has.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::{ClusterId, Clusters, Deployed};
use crate::check::{Options, Repository};
use crate::files::{Entry, Files, has_extension, normalize, read_following, resolve, walk};
use crate::objects::Gvk;
use crate::render::{Render, Target};
use crate::schema::{self, CustomSchema, Definition};
use crate::trace::{Code, Problem};
use crate::yaml::{Dialect, Node, load};

pub struct Catalog<'a> {
    /// By group and kind.
    definitions: FxHashMap<(SmolStr, SmolStr), Vec<Held<'a>>>,
    json_schemas: FxHashMap<&'a Gvk, CustomSchema>,
}

/// A CRD, and the target that renders it. One that was read from a file has none.
type Held<'a> = (Definition, Option<Holder<'a>>);
type Holder<'a> = (&'a Target, ClusterId<'a>);

pub enum Lookup<'a> {
    Builtin,
    /// The different schemas that the nearest CRDs give.
    Schemas(Vec<CustomSchema>),
    Unserved(&'a Definition),
    Unknown,
}

impl<'a> Catalog<'a> {
    /// With the problems of the schema folders.
    pub fn new(
        deployed: &[Deployed<'a>],
        renders: &[&'a Render],
        repository: &Repository,
        options: &Options,
    ) -> (Self, Vec<Problem>) {
        let mut catalog = Self { definitions: FxHashMap::default(), json_schemas: FxHashMap::default() };
        let clusters = Clusters::new(renders);
        for render in renders {
            let objects = render.outcome.iter().flat_map(|output| &output.objects);
            for object in objects.filter(|object| object.kind() == "CustomResourceDefinition") {
                catalog.add(Definition::of(object.root()), Some((&render.target, clusters.of(render))));
            }
        }
        let mut wanted: FxHashSet<&Gvk> =
            deployed.iter().flat_map(|own| &own.output.objects).map(|object| &object.id().gvk).collect();
        wanted.retain(|gvk| !schema::is_builtin(gvk));

        let mut problems = Vec::new();
        for entry in options.settings.node(&["check", "schemas"]).map_or(&[][..], Node::items) {
            match folder(entry, repository.files, &options.root) {
                Ok(dir) => problems.extend(catalog.add_folder(&dir, &wanted, repository.files)),
                Err(problem) => problems.push(problem),
            }
        }
        // The targets outside the scope were not rendered, so their CRDs are taken as they are written.
        wanted.retain(|gvk| matches!(catalog.find_near(gvk, None), Lookup::Unknown));
        if !options.root.starts_with(repository.scope) && !wanted.is_empty() {
            let outside: Vec<_> = repository.paths.iter().filter(|path| !path.starts_with(repository.scope)).collect();
            let read = outside.par_iter().filter_map(|path| definitions_in(path, &wanted, repository.files).ok());
            catalog.add_from_files(read.flatten_iter().collect());
        }
        (catalog, problems)
    }

    /// A target's own CRD counts first, then one of the same cluster, and then any other.
    pub fn find(&self, gvk: &Gvk, user: &Deployed) -> Lookup<'_> {
        if schema::is_builtin(gvk) { Lookup::Builtin } else { self.find_near(gvk, Some(user)) }
    }

    fn find_near(&self, gvk: &Gvk, user: Option<&Deployed>) -> Lookup<'_> {
        let distance = |holder: Option<Holder>| match holder.zip(user) {
            Some(((target, _), user)) if target == user.target => 0,
            Some(((_, cluster), user)) if cluster == user.cluster => 1,
            _ => 2,
        };
        let all = self.definitions.get(&(gvk.group.clone(), gvk.kind.clone())).map_or(&[][..], Vec::as_slice);
        let least = all.iter().map(|(_, holder)| distance(*holder)).min();
        let mut nearest: Vec<&Definition> = Vec::new();
        for (definition, _) in all.iter().filter(|(_, holder)| Some(distance(*holder)) == least) {
            if !nearest.iter().any(|other| other.shares(definition)) {
                nearest.push(definition);
            }
        }
        let mut schemas: Vec<_> = nearest.iter().filter_map(|definition| definition.schema(&gvk.version)).collect();
        schemas.extend(self.json_schemas.get(gvk).filter(|_| least.is_none_or(|least| least == 2)).cloned());
        match nearest.first() {
            _ if !schemas.is_empty() => Lookup::Schemas(schemas),
            Some(definition) => Lookup::Unserved(definition),
            None => Lookup::Unknown,
        }
    }

    fn add(&mut self, definition: Option<Definition>, holder: Option<Holder<'a>>) {
        if let Some(definition) = definition {
            let key = (definition.group.clone(), definition.kind.clone());
            self.definitions.entry(key).or_default().push((definition, holder));
        }
    }

    /// A folder holds CRDs at any depth, and JSON schemas as `GROUP/KIND_VERSION.json`.
    fn add_folder(&mut self, dir: &Path, wanted: &FxHashSet<&'a Gvk>, files: &dyn Files) -> Vec<Problem> {
        let mut problems = Vec::new();
        let by_path =
            |gvk: &&'a Gvk| (dir.join(format!("{}/{}_{}.json", gvk.group, gvk.kind.to_lowercase(), gvk.version)), *gvk);
        let json_paths: FxHashMap<_, _> = wanted.iter().map(by_path).collect();
        let walked = walk(files, dir, &mut |path, entry| {
            let added = match json_paths.get(path) {
                _ if *entry != Entry::File => Ok(()),
                Some(gvk) => self.add_json_schema(gvk, path, files),
                None => definitions_in(path, wanted, files).map(|found| self.add_from_files(found)),
            };
            problems.extend(added.err());
            Ok(true)
        });
        problems.extend(walked.err());
        problems
    }

    fn add_json_schema(&mut self, gvk: &'a Gvk, path: &Path, files: &dyn Files) -> Result<(), Problem> {
        let root = load(&read_following(files, path)?, Dialect::Standard)?.pop();
        self.json_schemas.extend(root.map(|root| (gvk, CustomSchema::of_json_schema(root))));
        Ok(())
    }

    fn add_from_files(&mut self, definitions: Vec<Definition>) {
        definitions.into_iter().for_each(|definition| self.add(Some(definition), None));
    }
}

fn folder(entry: &Node, files: &dyn Files, root: &Path) -> Result<PathBuf, Problem> {
    let path = normalize(&root.join(entry.text()));
    let found = resolve(files, &path).map_err(|error| error.problem(&path).at(entry.at))?.path;
    if !found.starts_with(root) {
        let problem = Problem::error(Code::OutsideRoot, "a schema folder must lie inside the repository");
        return Err(problem.at(entry.at).hint("copy the schemas in; git may ignore the folder"));
    }
    files.list(&found).map_err(|error| error.problem(&found).at(entry.at))?;
    Ok(found)
}

/// The CRDs in a YAML file. It is parsed only if it mentions a wanted kind.
fn definitions_in(path: &Path, wanted: &FxHashSet<&Gvk>, files: &dyn Files) -> Result<Vec<Definition>, Problem> {
    if !has_extension(path, &["yaml", "yml"]) || files.entry(path) != Entry::File {
        return Ok(Vec::new());
    }
    let file = read_following(files, path)?;
    if !file.mentions("openAPIV3Schema")
        || !wanted.iter().any(|gvk| file.mentions(&gvk.group) && file.mentions(&gvk.kind))
    {
        return Ok(Vec::new());
    }
    Ok(load(&file, Dialect::Standard)?.iter().filter_map(Definition::of).collect())
}
