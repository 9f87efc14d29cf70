//! The library is compiled only when it is called, so this calls all of it.

use std::fmt::Write;

use super::{Builtin, Caller, Overload, index, lookup};
use crate::{OptionSet, Options, compile};

fn caller(index: usize, overload: Overload) -> String {
    let (name, result) = (overload.name(), overload.result());
    let params: Vec<_> = overload.params().enumerate().map(|(index, ty)| format!("{ty} p{index}")).collect();
    let args: Vec<_> = (0..params.len()).map(|index| format!("p{index}")).collect();
    let keyword = if result == super::Ty::VOID { "" } else { "return" };
    format!("{result} f{index}({}) {{ {keyword} {name}({}); }}\n", params.join(", "), args.join(", "))
}

#[test]
fn every_overload_compiles_without_a_warning() {
    let options = Options::parse("-cl-std=CL3.0", OptionSet::Build).unwrap();
    let mut failures = String::new();
    for name in index::names() {
        let Some(Builtin::Function(overloads)) = lookup(name, Caller::Program) else { continue };
        let source: String = overloads.enumerate().map(|(index, overload)| caller(index, overload)).collect();
        let output = compile(source.as_bytes(), &[], &options);
        let is_valid = output.unit.is_some_and(|unit| davit_ir::verify_module(&unit.module).is_ok());
        if !is_valid || !output.log.is_empty() {
            writeln!(failures, "{name}: {}", output.log.lines().take(6).collect::<Vec<_>>().join("\n")).unwrap();
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn helpers_and_intrinsics_are_hidden_from_programs() {
    for name in ["__ir_min", "__sign_bit", "__pixel_row"] {
        assert!(lookup(name, Caller::Library).is_some() && lookup(name, Caller::Program).is_none(), "{name}");
    }
}
