//! Programs that are given as SPIR-V.

mod assembled;
mod compiled;
mod host;
mod malformed;
mod sub_groups;
mod toolchains;

use davit_conformance::{Program, args, spirv};

const PREAMBLE: &str = "OpCapability Addresses OpCapability Kernel OpCapability Linkage OpCapability Int8 \
    OpCapability Int64 OpCapability Groups";
const TYPES: &str = "%void = OpTypeVoid %bool = OpTypeBool %char = OpTypeInt 8 0 %int = OpTypeInt 32 0
    %long = OpTypeInt 64 0 %float = OpTypeFloat 32 %char4 = OpTypeVector %char 4
    %buffer = OpTypePointer CrossWorkgroup %int %kernel = OpTypeFunction %void %buffer
    %c0 = OpConstant %int 0 %c1 = OpConstant %int 1 %c2 = OpConstant %int 2 %c3 = OpConstant %int 3";

/// The parts of a module whose kernel `k` takes `%out`, a buffer of integers.
#[derive(Clone, Copy, Default)]
struct Assembly<'a> {
    capabilities: &'a str,
    decorations: &'a str,
    declarations: &'a str,
    body: &'a str,
    /// The integers that are then stored in the buffer.
    results: &'a str,
}

impl Assembly<'_> {
    fn module(self) -> Vec<u8> {
        self.module_of("1.4")
    }

    fn module_of(self, version: &str) -> Vec<u8> {
        let Self { capabilities, decorations, declarations, body, results } = self;
        let (mut places, mut stores) = (String::new(), String::new());
        for (n, result) in results.split_whitespace().enumerate() {
            places += &format!("%place{n} = OpConstant %int {n}\n");
            stores += &format!("%to{n} = OpPtrAccessChain %buffer %out %place{n} OpStore %to{n} {result}\n");
        }
        let text = format!(
            "{PREAMBLE} {capabilities} OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %k \"k\"
            {decorations} {TYPES} {places} {declarations}
            %k = OpFunction %void None %kernel %out = OpFunctionParameter %buffer %entry = OpLabel
            {body} {stores} OpReturn OpFunctionEnd"
        );
        spirv::assemble(&text, version)
    }

    #[track_caller]
    fn run<const N: usize>(self) -> [i32; N] {
        results(&Program::from_il(&self.module(), "").unwrap())
    }
}

fn results<const N: usize>(program: &Program) -> [i32; N] {
    let mut out = [0; N];
    program.run("k", 1, args![&mut out]);
    out
}
