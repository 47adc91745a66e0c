//! A process and all that it starts, ended together.

use std::io;
use std::path::Path;
use std::process::{self, Child};

/// A running program. Dropping this ends the program and its descendants.
pub(super) struct Group {
    pub child: Child,
    #[cfg(unix)]
    guard: Child,
}

#[cfg(unix)]
impl Group {
    /// Waits on a pipe that only we hold. However overlens ends, the pipe closes and the guard ends the group,
    /// so no signal handler is needed and a program that embeds the library keeps its own.
    const GUARD: &str = r#"read group || exit; read never; kill -s KILL -- "-$group" "$group""#;

    pub fn start(program: &Path, prepare: impl FnOnce(&mut process::Command)) -> io::Result<Self> {
        use std::io::Write;
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;

        // A session of its own also takes /dev/tty away. The standard library can only start a group.
        let mut command = match ["/usr/bin/setsid", "/bin/setsid"].into_iter().find(|path| Path::new(path).exists()) {
            Some(setsid) => {
                let mut command = process::Command::new(setsid);
                command.arg(program);
                command
            }
            None => {
                let mut command = process::Command::new(program);
                command.process_group(0);
                command
            }
        };
        prepare(&mut command);

        let mut guard = process::Command::new("/bin/sh");
        guard.args(["-c", Self::GUARD]).env_clear().process_group(0);
        let mut guard = guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let child = command.spawn().inspect_err(|_| drop(guard.wait()))?;
        let mut group = Self { child, guard };
        if let Some(pipe) = &mut group.guard.stdin {
            pipe.write_all(format!("{}\n", group.child.id()).as_bytes())?;
        }
        Ok(group)
    }
}

#[cfg(not(unix))]
impl Group {
    pub fn start(program: &Path, prepare: impl FnOnce(&mut process::Command)) -> io::Result<Self> {
        let mut command = process::Command::new(program);
        prepare(&mut command);
        Ok(Self { child: command.spawn()? })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Each of these fails only when the process is gone already.
        let _ = self.child.kill();
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.guard.kill();
            let _ = self.guard.wait();
        }
        let _ = self.child.wait();
    }
}
