//! A temporary folder that goes away even if this process is killed.

use std::io;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// Its input ends when this process does. A compiler may still be adding files then, until it finds
/// its folder gone.
const JANITOR: &str = r#"read -r _; rm -rf -- "$1" || { sleep 2; rm -rf -- "$1"; }"#;

pub(super) struct Scratch {
    folder: TempDir,
    janitor: Child,
}

impl Scratch {
    pub(super) fn new() -> io::Result<Self> {
        let (folder, mut command) = (tempfile::tempdir()?, Command::new("/bin/sh"));
        command.args(["-c", JANITOR, "sh"]).arg(folder.path());
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // Out of the reach of Ctrl-C.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(Self { janitor: command.spawn()?, folder })
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // This ends its input. If it has failed, `folder` removes itself.
        let _ = self.janitor.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folder_goes_with_no_destructor_of_ours() {
        let mut scratch = Scratch::new().unwrap();
        std::fs::write(scratch.path().join("object"), "code").unwrap();
        // All that the janitor sees of a death.
        drop(scratch.janitor.stdin.take());
        scratch.janitor.wait().unwrap();
        assert!(!scratch.path().exists());
    }
}
