//! Building with a kustomize or kubectl binary, for repositories that are tied to another version.

mod requirements;

use std::path::{Path, PathBuf};
use std::time::Duration;

use requirements::Requirements;

use crate::exec::{Command, TempTree};
use crate::files::{Disk, Reader};
use crate::kustomize::{LoadRestrictor, Options};
use crate::render::program_output::{carry_over, read_printed, stage, stdout_of};
use crate::render::{Job, Output};
use crate::settings;
use crate::trace::{Action, Cause, Code, Need, OrAt, Place, Problem, Result};

/// Kustomize is quadratic, and takes minutes on the largest builds.
const TIME_LIMIT: Duration = Duration::from_secs(600);

pub struct Binary {
    program: PathBuf,
    /// The line of the repository that names it, in which case it needs consent.
    named_at: Option<Place>,
}

impl Binary {
    /// The binary that `--engine`, the renderer that hands the job over, or this target's settings name.
    pub fn of_job(job: &Job, settings_used: &mut Vec<String>) -> Option<Self> {
        if let Some(program) = job.session.flags.engine.clone() {
            return Some(Self { program, named_at: None });
        }
        if let Some(program) = job.handoff.and_then(|handoff| handoff.program) {
            return Some(Self::named(job, program.text().as_ref(), program.at?));
        }
        let program = job.target_settings().engine?;
        let written = job.settings.target_node(&job.target.spelled_from(&job.session.root), &["engine"]);
        let at = written.and_then(|node| node.at).unwrap_or(Place::whole_file(job.settings.file?));
        settings_used.push(format!("engine in {}", settings::FILE_NAME));
        Some(Self::named(job, &program, at))
    }

    /// A binary that the repository names: a bare name on PATH, or a path from the top of the repository.
    fn named(job: &Job, program: &Path, at: Place) -> Self {
        let program = if program.components().count() > 1 { job.session.root.join(program) } else { program.into() };
        Self { program: program.components().collect(), named_at: Some(at) }
    }

    pub fn build(&self, job: &Job, dir: &Path, options: &Options) -> Result<Output> {
        let files = Reader::new(job.files.unrecorded());
        let needs = Requirements::of(&Job { files: &files, ..*job }, dir, options);
        let reads = files.finish();
        job.files.include(reads.clone());
        let needs = needs?;

        let may_download = job.session.sources.may_download();
        if let Some((source, at)) = needs.remote.as_ref().filter(|_| !may_download) {
            return Err(Problem::error(Code::NotFetched, format!("{} would download {source}", self.name()))
                .at(*at)
                .hint("pass --fetch to let it; it does not use the cache of overlens")
                .needing(Need::Fetch(source.clone())));
        }
        let (flags, widened) = flags(options, &needs);
        let command = |flags: &[String], dir: &Path| self.command(flags, may_download).dir(dir);
        if self.named_at.is_some() || widened || needs.runs_without_flags {
            job.session.consent.check(&command(&flags, dir)).or_at(self.named_at.or(needs.first_program))?;
        }

        // The binary sees only the disk, and it pulls charts into the folder that it builds.
        let copy = (needs.pulls_chart || !reads.still_hold(&Disk)).then(|| copy_of(&needs)).transpose()?;
        let flags = self.respelled(job, flags).or_at(self.named_at)?;
        let command = match &copy {
            Some(copy) => command(&flags, &copy.path().join(below_root(dir))).showing(copy.path(), ""),
            None => command(&flags, dir),
        };
        let stdout = stdout_of(job, &command).or_at(self.named_at)?;
        let printed = read_printed(job, &self.name(), &stdout)?.only_objects()?;

        // Where our own build fails, there is no history to keep.
        let own =
            job.session.kustomize.build(job.files, dir, options, job.host()).map(Output::from).unwrap_or_default();
        job.cancel.check()?;
        let cause = Cause::detailed(Action::Program, needs.top, None, self.name());
        Ok(Output { verbatim: Some(stdout.into()), ..carry_over(own, printed, &cause, needs.top)? })
    }

    fn name(&self) -> String {
        self.program.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn command(&self, arguments: &[String], may_download: bool) -> Command {
        let is_kubectl = self.name().contains("kubectl") || self.name() == "oc";
        let command = Command::new(&self.program)
            .args([if is_kubectl { "kustomize" } else { "build" }, "."])
            .args(arguments)
            .time_limit(TIME_LIMIT)
            // Some builds of kubectl ask the cluster which version of themselves to run.
            .unlisted_env("KUBECONFIG", if cfg!(windows) { "NUL" } else { "/dev/null" });
        // A second lock, should the binary take for a repository what we took for a folder.
        if may_download { command } else { command.unlisted_env("GIT_ALLOW_PROTOCOL", "none") }
    }

    /// Kustomize 3 spells two flags with underscores.
    fn respelled(&self, job: &Job, flags: Vec<String>) -> Result<Vec<String>> {
        let old_spelling = |flag: &str| match flag {
            "--load-restrictor=LoadRestrictionsNone" => Some("--load_restrictor=none"),
            "--enable-alpha-plugins" => Some("--enable_alpha_plugins"),
            _ => None,
        };
        if flags.iter().all(|flag| old_spelling(flag).is_none()) {
            return Ok(flags);
        }
        let help = stdout_of(job, &self.command(&["--help".into()], false))?;
        let is_old = String::from_utf8_lossy(&help).contains("--load_restrictor");
        Ok(flags.into_iter().map(|flag| old_spelling(&flag).filter(|_| is_old).map_or(flag, String::from)).collect())
    }
}

/// The flags to pass, and whether they let the binary run more than the user's own flags do.
fn flags(options: &Options, needs: &Requirements) -> (Vec<String>, bool) {
    let mut flags = Vec::new();
    let mut widened = false;
    for (flag, given, needed) in [
        ("--enable-helm", options.enable_helm, needs.uses_helm),
        ("--enable-alpha-plugins", options.enable_plugins, needs.uses_plugins),
        ("--enable-exec", options.enable_exec, needs.uses_exec),
    ] {
        let needed = needed && !options.builtins_only;
        widened |= needed && !given;
        if given || needed {
            flags.push(flag.to_owned());
        }
    }
    let helm = &options.helm;
    let switches = [
        ("--load-restrictor=LoadRestrictionsNone", options.load_restrictor != LoadRestrictor::RootOnly),
        ("--reorder=none", options.keep_order),
        ("--enable-managedby-label", options.managed_by_label),
    ];
    flags.extend(switches.iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_string()));
    flags.extend(helm.command.iter().map(|command| format!("--helm-command={}", command.display())));
    flags.extend(helm.api_versions.iter().map(|version| format!("--helm-api-versions={version}")));
    flags.extend(helm.kube_version.iter().map(|version| format!("--helm-kube-version={version}")));
    flags.extend(helm.debug.then(|| "--helm-debug".into()));
    flags.extend(options.function_env.iter().map(|variable| format!("--env={variable}")));
    flags.extend(options.function_mounts.iter().map(|mount| format!("--mount={mount}")));
    flags.extend(options.function_network.then(|| "--network".into()));
    flags.extend(options.as_current_user.then(|| "--as-current-user".into()));
    (flags, widened)
}

/// Every file of the build, each at its absolute path below a temporary folder.
fn copy_of(needs: &Requirements) -> Result<TempTree> {
    let tree = TempTree::new()?;
    needs.files.iter().try_for_each(|(path, file)| stage(&tree, &below_root(path), file))?;
    #[cfg(unix)]
    for (link, target) in &needs.links {
        let [link, target] = [link, target].map(|path| tree.path().join(below_root(path)));
        // It exists already where an earlier link leads to its folder; the binary reports any other failure.
        let _ = link.parent().map(std::fs::create_dir_all);
        let _ = std::os::unix::fs::symlink(target, link);
    }
    Ok(tree)
}

fn below_root(path: &Path) -> PathBuf {
    path.components().filter(|part| matches!(part, std::path::Component::Normal(_))).collect()
}
