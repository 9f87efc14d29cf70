//! `davit install` and `davit uninstall`, on a folder of the test's own.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Command, Output};

use davit_conformance::succeed;

use crate::{Installation, assert_fails};

const CAP_DAC_OVERRIDE: libc::c_ulong = 1;

/// Even root then obeys the folder's mode.
fn act(installation: &Installation, action: &str) -> Output {
    let mut command = installation.davit(&[action, "--vendors", "etc/vendors"]);
    let restrict = || {
        // SAFETY: neither call takes a pointer. The second fails for a user who has no such right to give up.
        unsafe { (libc::umask(0o077), libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE)) };
        Ok(())
    };
    // SAFETY: it makes only system calls.
    unsafe { command.pre_exec(restrict) }.output().unwrap()
}

#[test]
fn the_loader_finds_what_is_installed() {
    let installation = Installation::new(Some("lib"));
    let list =
        || succeed(Command::new("clinfo").arg("--list").env("OCL_ICD_VENDORS", installation.path("etc/vendors")));
    for _ in 0..2 {
        assert!(act(&installation, "install").status.success());
        assert!(list().starts_with("Platform #0: Davit\n"));
    }
    let mode = |name| installation.path(name).metadata().unwrap().mode() & 0o777;
    assert_eq!(["etc", "etc/vendors", "etc/vendors/davit.icd"].map(mode), [0o755, 0o755, 0o644]);

    installation.write("etc/vendors/other.icd", "libother.so\n");
    for _ in 0..2 {
        assert!(act(&installation, "uninstall").status.success());
        assert!(!list().contains("Davit"));
    }
    assert_eq!(fs::read_dir(installation.path("etc/vendors")).unwrap().count(), 1);
}

#[test]
fn only_davits_own_file_is_replaced_or_removed() {
    let installation = Installation::new(Some("lib"));
    let text = || fs::read_to_string(installation.path("etc/vendors/davit.icd")).unwrap_or_default();
    for action in ["install", "uninstall"] {
        for foreign in ["libother.so\n", "notlibdavit.so", "my notes\n/lib/libdavit.so\n"] {
            installation.write("etc/vendors/davit.icd", foreign);
            assert_fails(act(&installation, action), 1, "left alone");
            assert_eq!(text(), foreign);
        }
        installation.write("etc/vendors/davit.icd", "/gone/libdavit.so\r\n");
        assert!(act(&installation, action).status.success() && !text().contains("gone"));
    }
}

#[test]
fn a_refusal_says_what_to_do() {
    let installation = Installation::new(Some("lib"));
    installation.write("etc/vendors/davit.icd", "/gone/libdavit.so\n");
    let set_mode = |mode| fs::set_permissions(installation.path("etc/vendors"), Permissions::from_mode(mode)).unwrap();
    set_mode(0o555);
    let outputs = ["install", "uninstall"].map(|action| (action, act(&installation, action)));
    set_mode(0o755);
    for (action, output) in outputs {
        let program = installation.path("bin/davit").canonicalize().unwrap();
        assert_fails(output, 1, &format!("sudo '{}' {action} --vendors 'etc/vendors'", program.display()));
    }
    assert_fails(act(&Installation::new(None), "install"), 1, "cargo build --release");
}
