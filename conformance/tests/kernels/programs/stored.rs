//! Binaries of the versions of the text between which the language changed. Each holds its source, as readable text.

use std::ptr::null_mut;

use davit_conformance::opencl3::program::{CL_PROGRAM_BINARIES, Program as Object, get_program_info, link_program};
use davit_conformance::{Program, args, context, in_child};

macro_rules! fixture {
    ($name:literal) => {
        load(include_bytes!(concat!("../../host/fixtures/version-1-", $name, ".bin")))
    };
}

fn load(binary: &[u8]) -> Object {
    // SAFETY: the device is the context's, and has one binary.
    unsafe { Object::create_from_binary(context(), context().devices(), &[binary]) }.unwrap()
}

fn built<const N: usize>(binary: Object) -> [i64; N] {
    let mut out = [0; N];
    Program(binary).built("").unwrap().run("k", 1, args![&mut out]);
    out
}

/// Release 0.1.0 made these binaries, and gave these results.
fn run_those_of_the_first_release() {
    assert_eq!(built(fixture!("second-attempt")), [1, 1, 4]);
    for binary in [fixture!("narrow"), fixture!("narrow-checked")] {
        assert_eq!(built(binary), [8, 0, 32, 16, 1, 63, 8, 21, 1, 5, 7]);
    }

    let source = "long scale(long), bump(void); kernel void k(global long *out) {
        out[0] = scale(1L << 32), out[1] = bump(), out[2] = sizeof(long long);
    }";
    let mut caller = Object::create_from_source(context(), source).unwrap();
    caller.compile(context().devices(), "", &[], &[]).unwrap();
    let (library, object) = (fixture!("library"), fixture!("object"));
    let inputs = [library.get(), object.get(), caller.get()];
    // SAFETY: the handles are live, and there is no callback.
    let linked = unsafe { link_program(context().get(), context().devices(), c"", &inputs, None, null_mut()) };
    let binaries: Vec<Vec<u8>> = get_program_info(linked.unwrap(), CL_PROGRAM_BINARIES).unwrap().into();
    assert_eq!(built(load(&binaries[0])), [8, 42, 16]);
}

fn run_those_of_today() {
    for binary in [fixture!("wide"), fixture!("wide-checked")] {
        assert_eq!(built(binary), [16, 1, 2, 2, 3]);
    }
}

#[test]
fn each_keeps_its_meaning() {
    run_those_of_the_first_release();
    run_those_of_today();
}

#[test]
fn each_keeps_its_meaning_in_checked_mode() {
    in_child(&[("DAVIT_CHECK", "1")], || {
        run_those_of_the_first_release();
        run_those_of_today();
    });
}
