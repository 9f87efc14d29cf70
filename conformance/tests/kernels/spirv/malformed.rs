//! A malformed module gets an error code or a build log.

use davit_conformance::Program;
use davit_frontend::spirv::Il;
use davit_frontend::{Detail, Options};

use super::Assembly;
use super::compiled::{CHECKS, PROGRAMS, module};

#[path = "../../../../fuzz/fuzz_targets/mutate_words.rs"]
mod mutate_words;

#[test]
fn what_is_not_a_module_is_an_invalid_value() {
    let whole = Assembly::default().module();
    let swapped: Vec<_> = whole.as_chunks().0.iter().flat_map(|&word| u32::from_le_bytes(word).to_be_bytes()).collect();
    let endless = [&whole[..], &[0; 4]].concat();
    for bytes in
        [&[][..], b"kernel void k() {}", &whole[..20], &whole[..24], &whole[..whole.len() - 1], &swapped, &endless]
    {
        assert_eq!(Program::from_il(bytes, "").unwrap_err(), "CL_INVALID_VALUE");
    }
}

#[test]
fn the_log_says_what_is_wrong() {
    let sound = Assembly::default();
    let doubled =
        |n| format!("%t{0} = OpTypeStruct %t{n} %t{n} %v{0} = OpConstantComposite %t{0} %v{n} %v{n}\n", n + 1);
    let bomb = format!("%t0 = OpTypeStruct %v0 = OpConstantNull %t0 {}", (0..60).map(doubled).collect::<String>());
    let nested = (0..300).map(|n| format!("%t{} = OpTypeStruct %t{n}\n", n + 1));
    let nested = format!("%t0 = OpTypeStruct {}", nested.collect::<String>());
    let huge = "%most = OpConstant %int 0xffffffff %t = OpTypeArray %long %most";
    let skipped = "%no = OpIEqual %bool %c0 %c1 OpBranchConditional %no %a %b
        %b = OpLabel %x = OpLoad %int %out OpBranch %a %a = OpLabel";
    for (assembly, expected) in [
        (Assembly { capabilities: "OpCapability Shader", ..sound }, "the capability Shader is not supported"),
        (Assembly { capabilities: "OpExtension \"SPV_X\"", ..sound }, "the extension 'SPV_X' is not supported"),
        (Assembly { body: "%x = OpAtomicLoad %char %out %c1 %c0", ..sound }, "must have 32 or 64 bits"),
        (Assembly { results: "%missing", ..sound }, "OpStore at byte"),
        (Assembly { body: "%x = OpFAdd %float %c1 %c2", ..sound }, "its operands give i32"),
        (Assembly { body: "%x = OpFunctionCall %void %k %out", ..sound }, "recursive"),
        (Assembly { body: skipped, results: "%x", ..sound }, "does not dominate"),
        (Assembly { declarations: huge, ..sound }, "too large"),
        (Assembly { declarations: &nested, ..sound }, "nested"),
        (Assembly { declarations: &bomb, results: "%v60", ..sound }, "expands to too much"),
    ] {
        let log = Program::from_il(&assembly.module(), "").unwrap_err();
        assert!(log.starts_with("error: ") && log.contains(expected), "{expected}: {log}");
    }
}

#[test]
fn a_mutant_gives_an_error_or_valid_ir() {
    let rounds = std::env::var("SPIRV_MUTANTS").map_or(100, |count| count.parse().unwrap());
    let mut accepted = 0;
    let modules = PROGRAMS.map(|(name, source)| (name, module(&[CHECKS, source].concat(), "-O1")));
    let children = ("children", module(include_str!("../../host/c/children.cl"), "-cl-std=CL2.0 -O0"));
    for (name, whole) in modules.into_iter().chain([children]).chain(super::toolchains::modules()) {
        for seed in 0..rounds {
            let Ok(il) = Il::parse(&mutate_words::mutate(&whole, &mut fastrand::Rng::with_seed(seed))) else {
                continue;
            };
            let output = il.compile(&Options::default(), if seed % 8 == 0 { Detail::Annotated } else { Detail::Plain });
            let is_sound = match &output.unit {
                Some(unit) => davit_ir::verify_module(&unit.module).is_ok(),
                None => output.log.starts_with("error: ") && !output.log.contains("internal compiler error"),
            };
            assert!(is_sound, "{name}, seed {seed}: {}", output.log);
            accepted += u64::from(output.unit.is_some());
        }
    }
    assert!((1..rounds * 6).contains(&accepted), "{accepted} mutants compile");
}
