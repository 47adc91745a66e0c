//! Semantic versions.

use semver::{BuildMetadata, Prerelease};

use super::{Function, fail};
use crate::sources::{is_in_range, lenient_version};
use crate::template::{Data, GoValue, Run, Struct};
use crate::trace::Result;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("semver", "s", |_, args| {
        Ok(GoValue::of_struct(Version { number: parse(&args[0])?, original: args[0].str().into() }))
    }),
    Function::new("semverCompare", "ss", |_, args| {
        let admitted = is_in_range(args[0].str(), &parse(&args[1])?);
        admitted
            .map(GoValue::from)
            .ok_or_else(|| fail("the first argument is not a version range").hint("write it like >=1.2.0-0"))
    }),
];

fn parse(text: &GoValue) -> Result<semver::Version> {
    lenient_version(text.str())
        .ok_or_else(|| fail("this is not a semantic version").hint("write it like 1.2.3 or v1.2"))
}

struct Version {
    number: semver::Version,
    original: String,
}

impl Version {
    fn next(&self, major: u64, minor: u64, patch: u64) -> GoValue {
        let number = semver::Version { major, minor, patch, pre: Prerelease::EMPTY, build: BuildMetadata::EMPTY };
        let original = format!("{}{number}", if self.original.starts_with('v') { "v" } else { "" });
        GoValue::of_struct(Self { number, original })
    }
}

impl Struct for Version {
    fn type_name(&self) -> &'static str {
        "*semver.Version"
    }

    fn member(&self, _: &mut Run, name: &str, arguments: &[GoValue]) -> Option<Result<GoValue>> {
        let semver::Version { major, minor, patch, pre, build } = &self.number;
        let unsigned = |number: &u64| GoValue::new(Data::Int(*number as i64, "uint64"));
        let order = || Some(self.number.cmp_precedence(&arguments.first()?.as_struct::<Self>()?.number));
        Some(Ok(match name {
            "Major" => unsigned(major),
            "Minor" => unsigned(minor),
            "Patch" => unsigned(patch),
            "Prerelease" => pre.as_str().into(),
            "Metadata" => build.as_str().into(),
            "Original" => self.original.as_str().into(),
            "String" => self.text().into(),
            "IncMajor" => self.next(major.wrapping_add(1), 0, 0),
            "IncMinor" => self.next(*major, minor.wrapping_add(1), 0),
            "IncPatch" => self.next(*major, *minor, patch.wrapping_add(pre.is_empty().into())),
            "Compare" => GoValue::int(order()? as i64),
            "Equal" => order()?.is_eq().into(),
            "LessThan" => order()?.is_lt().into(),
            "LessThanEqual" => order()?.is_le().into(),
            "GreaterThan" => order()?.is_gt().into(),
            "GreaterThanEqual" => order()?.is_ge().into(),
            _ => return None,
        }))
    }

    fn text(&self) -> String {
        self.number.to_string()
    }
}
