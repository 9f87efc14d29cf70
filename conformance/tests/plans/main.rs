//! The plan that is chosen for each of the yardstick's kernels, so that a change of plan shows as more than a change of
//! speed. Nothing is run, so the host does not matter. `UPDATE_EXPECTED=1` writes the files beside this one.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{env, fs};

use davit_conformance::use_tool;
use davit_execute::{Argument, CodeStore, Kernel, Listing, NdRange, Options, Settings};
use davit_frontend::OptionSet;
use davit_ir::Module;
use davit_ir::abi::Image;
use davit_target::Target;

const THREADS: usize = 8;
const CL_RGBA: u32 = 0x10b5;
const CL_FLOAT: u32 = 0x10de;

/// Holds no code, but notes the last key that it was asked for. That spells out the plan.
#[derive(Default)]
struct LastKey(Mutex<String>);

// SAFETY: it returns no code.
unsafe impl CodeStore for LastKey {
    fn load(&self, key: &[u8]) -> Option<Vec<u8>> {
        *self.0.lock().unwrap() = String::from_utf8_lossy(key).into();
        None
    }

    fn save(&self, _: &[u8], _: &[u8]) {}
}

fn numbers<T: std::str::FromStr>(list: &str) -> Vec<T> {
    list.split_terminator(',').map(|number| number.parse().ok().unwrap()).collect()
}

fn range(global: &str, local: &str) -> NdRange {
    let sizes = |list: &str| [0, 1, 2].map(|at| numbers(list).get(at).copied().unwrap_or(1));
    let (dimensions, local) = (numbers::<u64>(global).len() as u32, (!local.is_empty()).then(|| sizes(local)));
    NdRange { dimensions, offset: [0; 3], global: sizes(global), local }
}

fn image(address: usize, [width, height]: [u32; 2]) -> Image {
    let row_pitch = 16 * u64::from(width);
    Image {
        data: address as u64,
        row_pitch,
        slice_pitch: row_pitch * u64::from(height),
        width,
        height,
        depth: 1,
        layers: 1,
        channel_order: CL_RGBA,
        channel_type: CL_FLOAT,
        pixel_bytes: 16,
        is_small: 1,
    }
}

fn module(source: &str, options: &str) -> Arc<Module> {
    let options = davit_frontend::Options::parse(options, OptionSet::Build).unwrap();
    let output = davit_frontend::compile(source.as_bytes(), &[], &options);
    Arc::new(davit_ir::link(vec![output.unit.expect(&output.log).module]).unwrap())
}

fn plan(module: &Arc<Module>, range: &NdRange, arguments: &str, level: &str, is_specialised: bool) -> String {
    let arguments: Vec<_> = arguments.split(' ').map(|argument| argument.split_once(':').unwrap()).collect();
    let bytes: Vec<Vec<u8>> = arguments.iter().map(|it| numbers(if it.0 == "bytes" { it.1 } else { "" })).collect();
    let argument = |at: usize| match (arguments[at], (at + 1) << 32) {
        (("buffer", size), address) => Argument::Buffer { address, bytes: size.parse().unwrap() },
        (("image", sizes), address) => Argument::Image(image(address, numbers(sizes).try_into().unwrap())),
        _ => Argument::Bytes(&bytes[at]),
    };
    let (key, target) = (Arc::new(LastKey::default()), Target::named(level).unwrap());
    let settings = Settings::new(Options { target, vectorise: true });
    let settings = Settings { specialise_at_once: is_specialised, store: Some(key.clone()), ..settings };
    let arguments: Vec<_> = (0..arguments.len()).map(argument).collect();
    let launch =
        Kernel::new(module.clone(), 0, settings).prepare(range, &arguments, THREADS, &|_| (), &mut None).unwrap();
    let key = key.0.lock().unwrap();
    let plan = key.split_once("Plan { ").and_then(|it| it.1.split_once(", is_flat")).expect("a key names its plan").0;
    let plan: Vec<_> = plan.split(", ").filter(|field| !field.ends_with("false")).collect();
    format!("groups of {:?}, {}", launch.group_size(), plan.join(", ").replace(": true", "").replace(':', ""))
}

/// Each kernel's name, options, source, global size, local size and arguments.
fn yardstick() -> Vec<[String; 6]> {
    let root = env!("CARGO_MANIFEST_DIR");
    let mut python = Command::new(format!("{root}/../target/venv/bin/python"));
    let text = use_tool(python.arg(format!("{root}/tests/plans/launches.py")).env_remove("YARDSTICK_SMALL"));
    Vec::from_iter(text.split_terminator('\0').map(String::from)).as_chunks().0.to_vec()
}

#[test]
fn what_has_vector_arithmetic_with_sse2_has_it_on_arm() {
    let packed = ["addp", "mulp", "subp", "padd", "pmul", "pxor", "pcmp", "psub"].map(|name| format!("  {name}"));
    let neon =
        ["add", "mul", "sub", "fadd", "fmul", "fsub", "fmla", "eor", "cmeq", "cmgt"].map(|it| format!("  {it} v"));
    let (mut vectorised, mut scalar_on_arm) = (0, Vec::new());
    for [name, options, source, ..] in yardstick() {
        let [on_x86, on_arm] = [("x86-64", &packed[..]), ("aarch64", &neon)].map(|(level, starts)| {
            let target = Target::named(level).unwrap();
            let listing = Kernel::new(module(&source, &options), 0, Settings::new(Options { target, vectorise: true }))
                .listing(Listing::Assembly, target);
            let is_zeroing = |line: &&str| line.split_once(", ").is_some_and(|it| it.0.ends_with(it.1));
            listing.unwrap().lines().filter(|it| !is_zeroing(it)).any(|line| starts.iter().any(|it| line.contains(it)))
        });
        scalar_on_arm.extend((on_x86 && !on_arm).then_some(name));
        vectorised += u32::from(on_x86);
    }
    assert!(vectorised > 30, "{vectorised}");
    // With SSE2 these two have only their multiplications in vectors. With FMA, on x86 too, the first one's are part of
    // its sum's chain. The second one's have 64 bits, which NEON cannot multiply.
    assert_eq!(scalar_on_arm, ["sparse_rows", "modular_power"]);
}

#[test]
fn the_yardsticks_kernels_keep_their_plans() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/plans");
    let mut listings = ["x86-64", "x86-64-v3", "aarch64"].map(|level| (level, String::new()));
    for [name, options, source, global, local, arguments] in &yardstick() {
        let module = module(source, options);
        for (level, listing) in &mut listings {
            let [first, hot] = [false, true].map(|it| plan(&module, &range(global, local), arguments, level, it));
            *listing += &format!("{name:22} {first}\n");
            listing.extend((hot != first).then(|| format!("{:22} {hot}\n", "  specialised")));
        }
    }
    for (level, listing) in listings {
        let path = here.join(format!("{level}.out"));
        if env::var_os("UPDATE_EXPECTED").is_some() {
            fs::write(&path, &listing).unwrap();
        }
        let expected = fs::read_to_string(path).unwrap();
        let changed: Vec<_> = listing.lines().filter(|&line| !expected.lines().any(|it| it == line)).collect();
        assert!(listing == expected, "plans for {level} have changed:\n{}", changed.join("\n"));
    }
}

#[test]
fn vectors_have_256_bits_where_512_do_not_pay() {
    let is_in_halves = |body: &str, local: &str, level: &str| {
        let module = module(
            &format!("kernel void k(global float *a, global int *b) {{ int i = get_global_id(0); {body} }}"),
            "",
        );
        plan(&module, &range("65536", local), "buffer:262144 buffer:262144", level, false).contains("is_in_halves")
    };
    let arithmetic = "float x = a[i] + get_local_id(0); for (int n = 0; n < b[0]; n++) x = x * x + 0.25f; a[i] = x;";
    for level in ["x86-64-v4", "skylake-avx512", "znver5"] {
        assert_eq!(["8", "64"].map(|local| is_in_halves(arithmetic, local, level)), [true, false], "{level}");
    }
    // Loads for each lane gain nothing from longer vectors, and the clock would slow.
    let lookups = "int at = i; for (int n = 0; n < b[0]; n++) at = b[b[at]]; a[i] = at;";
    assert_eq!(["skylake-avx512", "znver5"].map(|level| is_in_halves(lookups, "", level)), [true, false]);
}
