//! Follows a program through the compiler, to see what reaches the back ends.

use std::cell::RefCell;

use davit_abi::NdRange;
use davit_compile::layout::Layout;
use davit_compile::{Assumptions, Checks, Compiler, Observer};
use davit_frontend::spirv::Il;
use davit_frontend::{Detail, OptionSet, Options, Output};
use davit_ir::Module;

/// The text of a stage, for a large launch of the module's first kernel.
pub fn stage(module: &Module, wanted: &str) -> String {
    let shown = RefCell::new(String::new());
    let show = |stage: &str, text: &dyn Fn() -> String| {
        if stage == wanted {
            shown.borrow_mut().push_str(&text());
        }
    };
    let options = davit_compile::Options { target: davit_target::x86::level("x86-64-v3").unwrap(), vectorise: true };
    let (kernel, assumptions) = (&module.kernels[0], Assumptions { checks: Checks::USUAL, ..Assumptions::default() });
    let compiler = Compiler::new(module, kernel, options, &assumptions, Observer::of_stages(&show)).unwrap();
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [1 << 20, 1, 1], local: None };
    compiler.machine_code(compiler.survey().plan(&range, 1).0, &Layout::new(module, kernel)).unwrap();
    shown.take()
}

/// A SPIR-V kernel of these instructions, whose parameter `%p` points to a global `%uint`. `%n5` is the constant 5.
pub fn spirv_kernel(body: &str) -> Module {
    let numbers = [0, 1, 2, 3, 4, 5, 0x200, 0x202, 0x204, 0x208, 0x210];
    let constants = numbers.map(|number| format!("%n{number:x} = OpConstant %uint {number}\n")).concat();
    let text = format!(
        r#"OpCapability Addresses
        OpCapability Kernel
        %std = OpExtInstImport "OpenCL.std"
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k"
        %file = OpString "kernel.cl"
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        %pointer = OpTypePointer CrossWorkgroup %uint
        %signature = OpTypeFunction %void %pointer
        {constants}
        %k = OpFunction %void None %signature
        %p = OpFunctionParameter %pointer
        %start = OpLabel
        {body}
        OpReturn
        OpFunctionEnd"#
    );
    let assembled = davit_conformance::spirv::assemble(&text, "1.2");
    let options = Options::parse("", OptionSet::Build).unwrap();
    let Output { log, unit } = Il::parse(&assembled).unwrap().compile(&options, Detail::Plain);
    unit.unwrap_or_else(|| panic!("{log}")).module
}
