//! The example in `examples/mpi`.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use davit_conformance::succeed;

use crate::Installation;

#[test]
fn ranks_keep_to_their_own_cpus_and_share_a_cache() {
    let installation = Installation::new(Some("bin"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/mpi/orbit.c");
    succeed(
        Command::new("mpicc")
            .current_dir(&installation.0)
            .args([source, "-Wall", "-Werror", "-o", "orbit", "-lOpenCL"]),
    );
    // An entry that is written again is another file.
    let run = |ranks: usize| -> Vec<u64> {
        let mut mpirun = installation.davit(&["run", "mpirun", "--allow-run-as-root", "-n", &ranks.to_string()]);
        mpirun.args("--use-hwthread-cpus --bind-to hwthread --mca pml ob1 --mca btl self,vader ./orbit".split(' '));
        let report = succeed(mpirun.env_remove("DAVIT_THREADS").env_remove("TMPDIR"));
        assert_eq!(report.matches("compute units: 1, on CPUs of its own").count(), ranks, "{report}");
        assert!(report.contains("1.1800000000, which is right"), "{report}");
        let list = |folder: PathBuf| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        list(installation.path("cache")).flat_map(list).map(|entry| entry.metadata().unwrap().ino()).collect()
    };
    let entries = run(1);
    assert!(!entries.is_empty());
    assert_eq!(run(std::thread::available_parallelism().unwrap().get().min(2)), entries);
}
