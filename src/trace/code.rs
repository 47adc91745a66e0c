//! The codes of problems. Scripts read them and users silence findings by them, so a spelling never changes.

use std::fmt;

use super::nearest;

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code {
            $($variant,)*
        }

        impl Code {
            const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

// In the order of the alphabet.
codes! {
    AmbiguousAutoVar = "ambiguous-auto-var",
    AmbiguousObject = "ambiguous-object",
    AmbiguousTarget = "ambiguous-target",
    AssumedDefault = "assumed-default",
    BadPattern = "bad-pattern",
    BadRange = "bad-range",
    BadSelector = "bad-selector",
    Blocked = "blocked",
    CacheUnwritable = "cache-unwritable",
    Cancelled = "cancelled",
    ChartMissing = "chart-missing",
    CommandFailed = "command-failed",
    CommandTimeout = "command-timeout",
    ConsentNotSaved = "consent-not-saved",
    ControlCharacter = "control-character",
    Cycle = "cycle",
    DanglingReference = "dangling-reference",
    DeprecatedField = "deprecated-field",
    DiamondConflict = "diamond-conflict",
    DigestMismatch = "digest-mismatch",
    DroppedDocuments = "dropped-documents",
    DroppedList = "dropped-list",
    DuplicateApplication = "duplicate-application",
    DuplicateKey = "duplicate-key",
    DuplicateObject = "duplicate-object",
    Editor = "editor",
    EmptyKustomization = "empty-kustomization",
    Encoding = "encoding",
    EnvLineWithoutValue = "env-line-without-value",
    FetchDenied = "fetch-denied",
    FetchFailed = "fetch-failed",
    FetchTimeout = "fetch-timeout",
    FieldNotAMap = "field-not-a-map",
    FieldNotText = "field-not-text",
    FieldPath = "field-path",
    FieldSpecConflict = "field-spec-conflict",
    FieldSpecPath = "field-spec-path",
    FieldSyntax = "field-syntax",
    FileMissing = "file-missing",
    FileUnreadable = "file-unreadable",
    FluxCycle = "flux-cycle",
    FluxDroppedField = "flux-dropped-field",
    FluxIncludeClash = "flux-include-clash",
    FluxNotDecrypted = "flux-not-decrypted",
    FluxSourceKind = "flux-source-kind",
    FluxSourceUndefined = "flux-source-undefined",
    FluxSpec = "flux-spec",
    FluxSubstitution = "flux-substitution",
    FluxValues = "flux-values",
    FluxVariableName = "flux-variable-name",
    GeneratorName = "generator-name",
    GeneratorSource = "generator-source",
    GeneratorTarget = "generator-target",
    HelmSettings = "helm-settings",
    IgnoredDirective = "ignored-directive",
    IgnoredSortOptions = "ignored-sort-options",
    ImageChangesNothing = "image-changes-nothing",
    ImageMatchesNothing = "image-matches-nothing",
    ImportMissing = "import-missing",
    IncompleteBase = "incomplete-base",
    InputDiscarded = "input-discarded",
    InternalError = "internal-error",
    InvalidChart = "invalid-chart",
    InvalidConfig = "invalid-config",
    InvalidValues = "invalid-values",
    JoinedEntries = "joined-entries",
    Jsonnet = "jsonnet",
    JsonnetInput = "jsonnet-input",
    JsonnetRecursion = "jsonnet-recursion",
    JsonnetSyntax = "jsonnet-syntax",
    JsonnetTrace = "jsonnet-trace",
    KappExtension = "kapp-extension",
    KeyNotString = "key-not-string",
    LeadingTab = "leading-tab",
    LeakedDirective = "leaked-directive",
    Limit = "limit",
    LinkLoop = "link-loop",
    MissedReference = "missed-reference",
    MissingName = "missing-name",
    NeedsConsent = "needs-consent",
    NoBase = "no-base",
    NoCommit = "no-commit",
    NoContainers = "no-containers",
    NoEdit = "no-edit",
    NoKustomization = "no-kustomization",
    NoSuchField = "no-such-field",
    NoSuchObject = "no-such-object",
    NotAChart = "not-a-chart",
    NotAFile = "not-a-file",
    NotAFolder = "not-a-folder",
    NotAString = "not-a-string",
    NotAnArchive = "not-an-archive",
    NotAnObject = "not-an-object",
    NotExpressible = "not-expressible",
    NotFetched = "not-fetched",
    NotInGit = "not-in-git",
    NotRun = "not-run",
    ObjectRemoved = "object-removed",
    OnlyInCluster = "only-in-cluster",
    Openapi = "openapi",
    Output = "output",
    OutsideRoot = "outside-root",
    ParentInline = "parent-inline",
    PatchChangesNothing = "patch-changes-nothing",
    PatchDirective = "patch-directive",
    PatchMatchesNothing = "patch-matches-nothing",
    PatchPath = "patch-path",
    PatchSource = "patch-source",
    PatchSyntax = "patch-syntax",
    PatchTarget = "patch-target",
    PatchTargetMissing = "patch-target-missing",
    PatchTest = "patch-test",
    PatchTypeMismatch = "patch-type-mismatch",
    PluginRefused = "plugin-refused",
    PluginSettings = "plugin-settings",
    ProgramMissing = "program-missing",
    ProjectForbids = "project-forbids",
    RefMissing = "ref-missing",
    ReferenceAmbiguous = "reference-ambiguous",
    ReferenceShape = "reference-shape",
    RemovedApi = "removed-api",
    Replacement = "replacement",
    ReplacementMatchesNothing = "replacement-matches-nothing",
    ReplicasTarget = "replicas-target",
    RequiredValue = "required-value",
    SchemaInvalidValue = "schema-invalid-value",
    SchemaMissingField = "schema-missing-field",
    SchemaUnknownField = "schema-unknown-field",
    Settings = "settings",
    SeveralKustomizations = "several-kustomizations",
    SharedObject = "shared-object",
    SortOptions = "sort-options",
    SubjectLeftBehind = "subject-left-behind",
    SubstitutionChangesType = "substitution-changes-type",
    SubstitutionJoinsLines = "substitution-joins-lines",
    TemplateFailed = "template-failed",
    TemplateSyntax = "template-syntax",
    TemporaryFile = "temporary-file",
    Terminal = "terminal",
    UncoveredVar = "uncovered-var",
    UndefinedVar = "undefined-var",
    UndefinedVariable = "undefined-variable",
    UnfilledParameter = "unfilled-parameter",
    UnincludedManifest = "unincluded-manifest",
    UnknownApplications = "unknown-applications",
    UnknownField = "unknown-field",
    UnknownPlugin = "unknown-plugin",
    UnknownRef = "unknown-ref",
    UnknownTarget = "unknown-target",
    UnknownVariable = "unknown-variable",
    UnresolvedAutoVar = "unresolved-auto-var",
    UnsafeArchive = "unsafe-archive",
    Unsupported = "unsupported",
    UnusedValue = "unused-value",
    UnusedVar = "unused-var",
    UnusedVariable = "unused-variable",
    ValidatorChanges = "validator-changes",
    ValueChangesNothing = "value-changes-nothing",
    ValueNotJson = "value-not-json",
    ValueWrongType = "value-wrong-type",
    VarCycle = "var-cycle",
    VarRepeated = "var-repeated",
    VarSource = "var-source",
    VarTooLarge = "var-too-large",
    VersionDiffers = "version-differs",
    VersionLacks = "version-lacks",
    WrongKind = "wrong-kind",
    WrongType = "wrong-type",
    WrongValue = "wrong-value",
    YamlSyntax = "yaml-syntax",
}

impl Code {
    /// The code of that name, or else the nearest name that a code has, if one is near.
    pub fn parse(name: &str) -> Result<Self, Option<&'static str>> {
        match Self::ALL.iter().find(|code| code.name() == name) {
            Some(code) => Ok(*code),
            None => Err(nearest(name, Self::ALL.iter().map(|code| code.name())).first().copied()),
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_reads_back_and_a_slip_finds_the_nearest() {
        for code in Code::ALL {
            assert_eq!(Code::parse(code.name()), Ok(*code));
        }
        assert_eq!(Code::parse("flux-droped-field"), Err(Some("flux-dropped-field")));
        assert_eq!(Code::parse("zzz"), Err(None));
    }
}
