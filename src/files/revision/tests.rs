//! Revisions of scratch repositories.

use crate::trace::Code;
use std::fs;
use std::process::Command;

use super::*;
use crate::files::read_following;

struct Scratch {
    _temp: tempfile::TempDir,
    root: PathBuf,
}

impl Scratch {
    fn new() -> Self {
        let temp = tempfile::tempdir().unwrap();
        Self { root: temp.path().canonicalize().unwrap(), _temp: temp }
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn git(&self, dir: &str, arguments: &str) {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(self.root.join(dir));
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
        let output = git.args(identity).args(shlex::split(arguments).unwrap()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn commit(&self, dir: &str) {
        ["init -q -b main", "add -A", "commit -q -m state"].iter().for_each(|step| self.git(dir, step));
    }

    fn text(&self, revision: &Revision, name: &str) -> Result<String, &'static str> {
        let file = read_following(revision, &self.root.join(name)).map_err(|problem| problem.code.name())?;
        Ok(String::from_utf8_lossy(&file.bytes).into_owned())
    }
}

#[test]
fn tracked_files_come_from_the_commit_and_what_git_does_not_keep_from_the_disk() {
    let scratch = Scratch::new();
    for (name, text) in [("r/a b/é", "old"), ("r/gone", "old"), ("r/.gitignore", "*.env\nvendor/\n")] {
        scratch.write(name, text);
    }
    scratch.commit("r");
    for name in ["r/a b/é", "r/new", "r/a b/local.env", "r/vendor/lib", "outside"] {
        scratch.write(name, "new");
    }
    fs::remove_file(scratch.root.join("r/gone")).unwrap();

    let revision = Revision::open(&scratch.root.join("r"), "main").unwrap();
    for (name, text) in [("r/a b/é", "old"), ("r/gone", "old"), ("r/vendor/lib", "new"), ("outside", "new")] {
        assert_eq!(scratch.text(&revision, name).as_deref(), Ok(text), "{name}");
    }
    assert_eq!(scratch.text(&revision, "r/new"), Err("file-missing"));
    let dir = scratch.root.join("r/a b");
    assert_eq!(revision.list(&dir), Disk.list(&dir));
}

#[test]
fn a_file_is_taken_from_the_working_tree_only_if_its_bytes_are_the_committed_ones() {
    for format in ["sha1", "sha256"] {
        let scratch = Scratch::new();
        scratch.git("", &format!("init -q -b main --object-format={format}"));
        scratch.write("a/b/kept", "old");
        scratch.write("a/edited", "old");
        scratch.commit("");
        scratch.git("", "update-index --assume-unchanged a/edited");
        scratch.write("a/edited", "new");

        let files = Arc::new(Cached::new(Disk));
        let revision = Revision::beside(files.clone(), &scratch.root, "HEAD").unwrap();
        revision.read_all_folders();
        let kept = scratch.root.join("a/b/kept");
        assert!(Arc::ptr_eq(&revision.read(&kept).unwrap().bytes, &files.read(&kept).unwrap().bytes));
        assert_eq!(scratch.text(&revision, "a/edited").as_deref(), Ok("old"));
    }
}

#[cfg(unix)]
#[test]
fn links_and_submodules_are_read_as_they_were_committed() {
    let scratch = Scratch::new();
    scratch.write("sub/a", "old");
    scratch.commit("sub");
    std::os::unix::fs::symlink("sub/a", scratch.root.join("link")).unwrap();
    scratch.commit("");
    scratch.write("sub/a", "new");
    scratch.commit("sub");

    let revision = Revision::open(&scratch.root, "HEAD").unwrap();
    assert_eq!(scratch.text(&revision, "link").as_deref(), Ok("old"));
}

#[test]
fn a_partial_clone_is_not_filled_in_and_configured_commands_do_not_run() {
    let scratch = Scratch::new();
    scratch.write("origin/a", "old");
    scratch.write("origin/b", "kept");
    scratch.commit("origin");
    scratch.write("origin/a", "new");
    scratch.commit("origin");
    scratch.git("origin", "config uploadpack.allowFilter true");
    scratch.git("", &format!("clone -q --filter=blob:none 'file://{}/origin' clone", scratch.root.display()));
    scratch.write("clone/.git/info/attributes", "* filter=x diff=x\n");
    for key in ["core.fsmonitor", "filter.x.smudge", "filter.x.clean", "diff.x.textconv"] {
        scratch.git("clone", &format!("config {key} 'touch ../ran'"));
    }

    let root = scratch.root.join("clone");
    let revision = Revision::open(&root, "HEAD~").unwrap();
    assert_eq!(scratch.text(&revision, "clone/a"), Err("file-unreadable"));
    assert_eq!(scratch.text(&revision, "clone/b").as_deref(), Ok("kept"));
    assert_eq!(revision.list(&root), Disk.list(&root));
    assert!(!scratch.root.join("ran").exists());
}

#[test]
fn each_way_to_have_no_revision_has_its_own_message() {
    let scratch = Scratch::new();
    let refusal = |reference| Revision::resolve(&scratch.root, reference).unwrap_err();
    assert_eq!(refusal("HEAD").code, Code::NotInGit);
    scratch.git("", "init -q -b main");
    assert_eq!(refusal("HEAD").code, Code::NoCommit);
    scratch.write("a", "");
    scratch.commit("");
    assert_eq!(refusal("mian").hints, ["did you mean main?"]);
    for reference in ["--all", "--git-dir", "", "HEAD:a", "HEAD~9", "^HEAD", "main..main", &"1".repeat(40)] {
        assert_eq!(refusal(reference).code, Code::UnknownRef, "{reference}");
    }
}
