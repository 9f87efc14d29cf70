//! Runs machine code for every target, against `eval` and the interpreter.

mod operations;
mod programs;
mod random;

use std::cell::RefCell;

use davit_ir::interpret::Interpreter;
use davit_ir::{Function, FunctionId, Module, Scalar, eval};
use davit_system::cpu::host_target;
use davit_system::os::{Executable, commit_stack};
use davit_target::Target;
use davit_target::x86::{self, Isa};
use region::Protection;

use crate::Observer;

/// Set in a child that runs under emulation, where tests keep to the CPU's own target and to fewer cases.
const EMULATED: &str = "BACKEND_TEST_EMULATED";

/// Set in a child that can run AVX-512, where tests keep to the targets that need it.
const WITH_AVX512: &str = "BACKEND_TEST_AVX512";

fn has_avx512() -> bool {
    std::env::var_os(WITH_AVX512).is_some()
}

/// Bochs 2.7 rounds a float that lies midway between two halves away from zero, and not to the even one.
fn is_in_bochs() -> bool {
    has_avx512() && std::env::var_os("EMULATOR_MEMORY").is_some()
}

fn is_emulated() -> bool {
    std::env::var_os(EMULATED).is_some()
}

fn targets() -> Vec<Target> {
    if has_avx512() {
        let host = host_target(Some(Isa::Avx512), false);
        assert_eq!(host.vector_bytes, 64);
        let others = ["skylake-avx512", "sapphirerapids"].into_iter().filter_map(x86::level);
        return others
            .filter(|it| it.features.is_subset(host.features))
            .chain([Target { vector_bytes: 32, ..host }])
            .collect();
    }
    let mut targets = vec![host_target(None, false)];
    if !is_emulated() {
        targets.push(host_target(Some(Isa::Avx2), false));
        targets.extend([Isa::Avx2, Isa::Avx, Isa::Sse41, Isa::Sse2].map(|cap| host_target(Some(cap), true)));
        targets.dedup();
    }
    targets
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mix = |bits: u64, (shift, factor): (u32, u64)| (bits ^ bits >> shift).wrapping_mul(factor);
        [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)].into_iter().fold(self.0, mix)
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.bits() % limit as u64) as usize
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// A lane that is often an edge case, or next to one.
    fn lane(&mut self, lane: Scalar) -> u64 {
        let (bits, power) = (self.bits(), self.below(lane.bits() as usize));
        let edge = match self.below(8) {
            0 | 1 => return bits & lane.ones(),
            2 if lane.is_float() => {
                eval::from_f64(lane, self.pick(&[0.0, 0.5, 1.0, 1.5, 2.5, f64::INFINITY, f64::NAN]))
            }
            3 if lane.is_float() => {
                eval::from_f64(lane, 2f64.powi(self.pick(&[22, 23, 24, 31, 32, 51, 52, 53, 63, 64])))
            }
            4 | 5 if lane.is_float() => eval::from_f64(lane, (bits >> power) as f64 / 4096.0),
            2..=4 => self.pick(&[0, 1, lane.ones(), lane.sign_bit()]),
            5 => 1 << power,
            6 => 1 << power | 1 << power.saturating_sub(self.pick(&[24, 53])),
            _ => (bits & lane.ones()) >> power,
        };
        let near = edge.wrapping_add(self.pick(&[0, 0, 0, 0, 1, u64::MAX]));
        let negated = if lane.is_float() { near ^ lane.sign_bit() } else { near.wrapping_neg() };
        self.pick(&[near, negated]) & lane.ones()
    }
}

/// Bytes that end at a page which faults.
struct Guarded {
    pages: region::Allocation,
    bytes: usize,
}

impl Guarded {
    fn new(contents: &[u8], protection: Protection) -> Self {
        let (bytes, page) = (contents.len(), region::page::size());
        let open = bytes.max(1).next_multiple_of(page);
        let guarded = Self { pages: region::alloc(open + page, Protection::READ_WRITE).unwrap(), bytes };
        // SAFETY: the pages are new, and the contents fit before the last.
        unsafe {
            guarded.start().copy_from(contents.as_ptr(), bytes);
            region::protect(guarded.pages.as_ptr::<u8>(), open, protection).unwrap();
            region::protect(guarded.start().add(bytes), page, Protection::NONE).unwrap();
        }
        guarded
    }

    fn start(&self) -> *mut u8 {
        self.pages.as_ptr_range::<u8>().end.wrapping_sub(region::page::size() + self.bytes).cast_mut()
    }

    fn contents(&self) -> &[u8] {
        // SAFETY: these bytes are mapped for as long as `self` lives.
        unsafe { std::slice::from_raw_parts(self.start(), self.bytes) }
    }
}

/// A compiled program whose first function takes a pointer to read and a pointer to write.
struct Program {
    code: Executable,
    stack_bytes: usize,
}

impl Program {
    fn new(functions: &[Function], target: Target) -> Self {
        let code = super::compile(functions.to_vec(), None, target, Observer::NONE)
            .unwrap_or_else(|error| panic!("{error} for {target:?} in\n{}", functions[0]));
        Self { code: Executable::new(&code.bytes, &code.routines).unwrap(), stack_bytes: code.stack_bytes as usize }
    }

    /// # Safety
    /// The program must keep within the memory that it is given.
    unsafe fn call(&self, input: *const u8, output: *mut u8) {
        type Entry = davit_abi::native!(type (*const u8, *mut u8));
        commit_stack(self.stack_bytes);
        // SAFETY: that is the code's convention, and the caller vouches for the rest.
        unsafe { std::mem::transmute::<*mut u8, Entry>(self.code.start())(input, output) }
    }
}

fn listing(functions: &[Function], target: Target) -> String {
    let text = RefCell::new(format!("{:?}\n{}", target.identity(), functions[0]));
    let _ = super::compile(
        functions.to_vec(),
        None,
        target,
        Observer::of_stages(&|_, stage| *text.borrow_mut() += &stage()),
    );
    text.into_inner()
}

/// Checks that every target writes what the interpreter does, for each input.
fn agrees_with_interpreter(module: &Module, inputs: &[Vec<u8>], output_bytes: usize) {
    davit_ir::verify_module(module).unwrap_or_else(|error| panic!("{error}\n{module}"));
    let blank = vec![0x5a; output_bytes];
    let interpret = |input: &Vec<u8>| {
        let mut interpreter = Interpreter::new(module);
        interpreter.host = Some(|args| programs::host(args[1], args[2], args[3], args[4], args[5], args[6]));
        let (input, output) = (interpreter.add_buffer(&input[..]), interpreter.add_buffer(&blank[..]));
        interpreter
            .call(FunctionId::from_u32(0), &[&[input], &[output]])
            .unwrap_or_else(|fault| panic!("{fault}\n{module}"));
        interpreter.buffer(output).to_vec()
    };
    let expected: Vec<_> = inputs.iter().map(interpret).collect();
    let functions: Vec<_> = module.functions.values().cloned().collect();
    for target in targets() {
        let program = Program::new(&functions, target);
        for (input, expected) in inputs.iter().zip(&expected) {
            let (input, output) = (Guarded::new(input, Protection::READ), Guarded::new(&blank, Protection::READ_WRITE));
            // SAFETY: the interpreter has checked every access.
            unsafe { program.call(input.start(), output.start()) };
            if let Some(at) = output.contents().iter().zip(expected).position(|(found, expected)| found != expected) {
                let (found, expected) = (output.contents()[at], expected[at]);
                panic!("{}byte {at} is {found:#x}, not {expected:#x}", listing(&functions, target));
            }
        }
    }
}

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
#[test]
fn old_processors_run_the_same_tests() {
    for cpu in ["Opteron_G1,-sse3", "Opteron_G1", "n270,+lm,+syscall,+cx16", "phenom"] {
        let mut qemu = std::process::Command::new("qemu-x86_64");
        qemu.args(["-cpu", cpu]).arg(std::env::current_exe().unwrap()).env(EMULATED, "1");
        let output =
            qemu.args(["backend::tests", "--skip", "the_same_tests"]).output().expect("qemu-user is installed");
        assert!(output.status.success(), "{cpu}: {}\n{}", output.status, String::from_utf8_lossy(&output.stdout));
    }
}

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
#[test]
fn avx512_runs_the_same_tests() {
    let mut child = std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../conformance/emulator/avx512"));
    child.arg(std::env::current_exe().unwrap()).env(WITH_AVX512, "1");
    let output = child.args(["backend::tests", "--skip", "the_same_tests"]).output().unwrap();
    let [printed, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{}\n{printed}{errors}", output.status);
}
