//! A fixed sample of the random kernels.

use davit_conformance::{OLD_CPUS, built, command, on_cpu, succeed};

const PROGRAM: &str = env!("CARGO_BIN_EXE_random-kernels");

#[test]
fn compiled_code_agrees_with_the_interpreter() {
    succeed(built(PROGRAM).args(["300", "--in-process"]));
}

#[test]
fn code_for_old_cpus_agrees_with_the_interpreter() {
    for (cpu, seed) in OLD_CPUS.iter().zip(["1000", "1100", "1200", "1300"]) {
        succeed(on_cpu(cpu, PROGRAM).args(["5", "--seed", seed, "--way", "avx2/vector", "--in-process"]));
    }
}

#[test]
fn the_driver_agrees_with_the_interpreter() {
    succeed(command(PROGRAM).args(["40", "--seed", "2000", "--way", "driver", "--in-process"]));
}
