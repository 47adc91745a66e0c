//! The sops step, which prints nothing: it swaps encrypted files for decrypted ones. Those stay in memory.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::chain::StepRun;
use super::data::data_files;
use super::root::Root;
use crate::exec::{Command, TempTree};
use crate::files::{File, Filtered, Memory, Mounts};
use crate::objects::Object;
use crate::render::program_output::stdout_of;
use crate::trace::{FileId, Place, Result, relative_path};
use crate::yaml::fields::list;

/// The root with each `NAME.sops.yml` replaced by `NAME.yml`, and the objects in those files.
pub fn decrypt<'a>(run: &StepRun, root: Root<'a>) -> Result<(Root<'a>, Vec<Object>)> {
    run.refuse_stream()?;
    let paths = list(run.step.body, "paths")?;
    let tops = if paths.is_empty() { vec![None] } else { paths.iter().map(Some).collect() };
    let mut encrypted = Vec::new();
    for top in tops {
        encrypted
            .extend(root.files_below(&root.find(top)?.1)?.into_iter().filter(|path| decrypted_path(path).is_some()));
    }

    let tree = TempTree::new()?;
    let mut config = std::ffi::OsString::from("--config=");
    config.push(tree.write("sops.yml", b"")?);
    let program = with_keys(run, &tree, Command::new("sops"))?.arg(config).arg("--decrypt");
    let program = program.showing(&tree.path().join("root"), "$ROOT").showing(tree.path(), "$TMP");
    let mut memory = Memory::default();
    let mut objects = Vec::new();
    for (path, plain_path) in encrypted.iter().filter_map(|path| Some((path, decrypted_path(path)?))) {
        let file = root.files.read(path).map_err(|error| error.problem(path))?;
        let command =
            program.clone().arg(tree.write(Path::new("root").join(relative_path(path, &root.path)), &file.bytes)?);
        run.job.session.consent.check(&command)?;
        // Its lines are not those of the encrypted file, which is the one to edit.
        let id = FileId::embedded(&plain_path, Place::whole_file(file.id), None);
        let plain = File::new(id, stdout_of(run.job, &command)?);
        run.secrets.borrow_mut().note_file(&file.id.to_string(), "decrypted", &plain);
        let roots = run.job.manifests(&plain).unwrap_or_default().objects;
        objects.extend(roots.into_iter().map(|root| Object::new(root, file.id)));
        memory.insert(plain_path, plain);
    }

    let mut mounts = Mounts::default();
    mounts.mount(
        "/",
        Arc::new(Filtered::new(root.files, move |path, _| !encrypted.iter().any(|gone| gone == path))),
        "/",
    );
    mounts.mount("/", Arc::new(memory), "/");
    Ok((Root { files: Arc::new(mounts), path: root.path }, objects))
}

fn decrypted_path(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    let (stem, extension) = name.rsplit_once(".sops.").filter(|(_, extension)| matches!(*extension, "yml" | "yaml"))?;
    Some(path.with_file_name(format!("{stem}.{extension}")))
}

/// Gives sops the keys of `privateKeysSecretRef`. Where only the cluster has them, it finds the user's own.
fn with_keys(run: &StepRun, tree: &TempTree, command: Command) -> Result<Command> {
    let keys = |scheme| {
        let reference = run.step.body.dig(&[scheme, "privateKeysSecretRef"])?;
        let files = data_files(run.job, run.pipeline, "Secret", reference, &run.root.path).ok()?;
        Some(files.iter().map(|(_, file)| String::from_utf8_lossy(&file.bytes).into_owned()).collect::<Vec<_>>())
    };
    if let Some(keys) = keys("pgp") {
        tree.write("gnupg/secring.gpg", &keys.iter().flat_map(|key| without_armor(key)).collect::<Vec<_>>())?;
        return Ok(command.unlisted_env("GNUPGHOME", tree.path().join("gnupg")));
    }
    Ok(match keys("age") {
        Some(keys) => command.unlisted_env("SOPS_AGE_KEY_FILE", tree.write("age.txt", keys.join("\n").as_bytes())?),
        None => command,
    })
}

/// The packets of an ASCII-armored key: what lies between its headers and its checksum.
fn without_armor(key: &str) -> Vec<u8> {
    let body = key.lines().map(str::trim).filter(|line| !line.starts_with(['-', '=']) && !line.contains(':'));
    STANDARD.decode(body.collect::<String>()).unwrap_or_default()
}
