//! The language, from source to IR. Programs run in the IR's interpreter.

mod diagnostics;
mod kernels;
mod limits;
mod lowering;
mod orderings;
mod positions;
mod reachability;
mod stages;
mod versions;

use davit_frontend::{OptionSet, Options, Output, compile};
use davit_ir::interpret::{Argument, Grid, Interpreter};
use davit_ir::{Module, link, verify_module};

fn build(source: &str, options: &str) -> Output {
    compile(source.as_bytes(), &[], &Options::parse(options, OptionSet::Build).unwrap())
}

fn module_with(source: &str, options: &str) -> Module {
    let Output { log, unit } = build(source, options);
    let module = unit.unwrap_or_else(|| panic!("{log}")).module;
    verify_module(&module).unwrap();
    module
}

fn module(source: &str) -> Module {
    module_with(source, "")
}

/// Links the sources, and runs one work-item of the kernel `k` on a buffer of `int`s.
fn run<const N: usize>(sources: &[&str], values: [i32; N]) -> [i32; N] {
    run_with(sources, "", values)
}

fn run_with<const N: usize>(sources: &[&str], options: &str, values: [i32; N]) -> [i32; N] {
    let module = link(sources.iter().map(|source| module_with(source, options)).collect()).unwrap();
    let mut interpreter = Interpreter::new(&module);
    let buffer = interpreter.add_buffer(values.map(i32::to_le_bytes).concat());
    let kernel = module.kernels.iter().find(|kernel| kernel.name == "k").unwrap();
    interpreter.launch(kernel, &Grid::linear(1, 1), &[Argument::Buffer(buffer)]).unwrap();
    std::array::from_fn(|index| i32::from_le_bytes(interpreter.buffer(buffer).as_chunks().0[index]))
}

macro_rules! programs {
    ($options:literal: $($name:ident),*) => {$(
        #[test]
        fn $name() {
            let source = include_str!(concat!("programs/", stringify!($name), ".cl"));
            let whole = [include_str!("programs/check.h"), source].concat();
            let [failed_line, checks, _] = run_with(&[&whole], $options, [0, 0, 1]);
            assert_eq!((failed_line, checks as usize), (0, source.matches("CHECK(").count()));
        }
    )*};
}

programs!("-cl-std=CL2.0 -Werror": atomics, generic, variables);
programs!("": aggregates, arithmetic, complex, declarations, extensions, halves, initializers, literals, names, scalars, statements, vectors, wide);
