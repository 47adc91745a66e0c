//! Building in-memory trees in tests. A fixture is one string, in which a line `#: PATH` starts each file.

use std::path::Path;

use super::{Build, Engine, Host, Options};
use crate::exec::Consent;
use crate::files::{Memory, Reader};
use crate::sources::Sources;
use crate::trace::{Cancel, Place, Result};
use crate::yaml::{FieldPath, Node, emit, inline};

pub fn build_in(engine: &Engine, files: &Memory, dir: &str, options: &Options) -> Result<Build> {
    let host = Host {
        consent: &Consent::none(),
        sources: &Sources::default(),
        charts: &Default::default(),
        cancel: &Cancel::default(),
    };
    engine.build(&Reader::new(files), &crate::files::normalize(&Path::new("/repo").join(dir)), options, host)
}

/// Builds the top folder of a fixture.
pub fn build(fixture: &str) -> Result<Build> {
    build_in(&Engine::default(), &Memory::fixture(fixture), ".", &Options::default())
}

/// The error of a fixture that must fail, as `code file:line: message`.
pub fn refusal(fixture: &str) -> String {
    let problem = build(fixture).err().expect("the build should fail");
    format!("{} {}: {}", problem.code, line(problem.place), problem.message)
}

/// `file:line`, from the top of the fixture.
pub fn line(place: Option<Place>) -> String {
    place.map_or("nowhere".into(), |at| {
        format!("{}:{}", at.file.path().strip_prefix("/repo").unwrap().display(), at.line)
    })
}

impl Build {
    pub fn yaml(&self) -> String {
        self.objects.iter().map(|object| emit(object.root())).collect::<Vec<_>>().join("---\n")
    }

    /// A field of the first object of a kind.
    #[track_caller]
    pub fn field(&self, kind: &str, field: &str) -> &Node {
        let object = self.objects.iter().find(|object| object.kind() == kind).expect("no object of that kind");
        FieldPath::parse(field).unwrap().find(object.root()).expect("no such field")
    }

    #[track_caller]
    pub fn value(&self, kind: &str, field: &str) -> String {
        inline(self.field(kind, field))
    }

    /// Each step as `action file:line value`.
    #[track_caller]
    pub fn history(&self, kind: &str, field: &str) -> Vec<String> {
        let steps = self.field(kind, field).steps();
        steps
            .iter()
            .map(|step| format!("{} {} {}", step.action().name(), line(step.after.at), inline(step.after)))
            .collect()
    }
}
