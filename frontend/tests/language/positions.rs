//! Each instruction keeps its source position.

use std::collections::BTreeSet;

use davit_ir::{Binary, Function, Inst, Module, Op};

use crate::stages::{spirv_kernel, stage};

/// The files and lines of the chosen instructions after the middle end.
fn lines(module: &Module, is_chosen: impl Fn(&Function, &Inst) -> bool) -> Vec<String> {
    let function: Function = stage(module, "positions").parse().unwrap();
    let positions =
        function.insts().filter(|&inst| is_chosen(&function, &function[inst])).map(|it| function.position(it));
    let lines: BTreeSet<_> = positions.map(|at| format!("{}:{}", module.files[at.file], at.line)).collect();
    lines.into_iter().collect()
}

const SOURCE: &str = r#"#line 1 "helper.h"
float third(float x) {
    return x / 3;
}
#line 1 "main.cl"
#define LESS(x, y) ((x) - (y))
kernel void k(global float *out, global const float *a, global const float *b) {
    size_t i = get_global_id(0);
    float x = a[i];
    float y =
        b[i];
    for (int round = 0; round < 3; round++)
        x = x * y;
    x = LESS(x, y);
    x = sqrt(x);
    x = third(x);
    out[i] = x;
}"#;

#[test]
fn a_vectorised_kernel_keeps_its_lines() {
    let module = crate::module(SOURCE);
    let of = |op: Op| lines(&module, |_, inst| inst.op == op && inst.ty.is_vector());
    assert_eq!(of(Op::Binary(Binary::FMul)), ["main.cl:8"]);
    assert_eq!(of(Op::Binary(Binary::FSub)), ["main.cl:9"]);
    assert_eq!(of(Op::Unary(davit_ir::Unary::Sqrt)), ["main.cl:10"]);
    assert_eq!(of(Op::Binary(Binary::FDiv)), ["helper.h:2"]);
    assert_eq!(lines(&module, |_, inst| inst.op.access().is_some() && inst.ty.is_vector()), ["main.cl:4", "main.cl:6"]);
    let stores_vector = |function: &Function, inst: &Inst| {
        matches!(inst.op, Op::Store(_) | Op::MaskedStore(_)) && function.ty(inst.args[1]).is_vector()
    };
    assert_eq!(lines(&module, stores_vector), ["main.cl:12"]);
}

#[test]
fn every_instruction_of_the_program_has_one_and_none_of_the_library() {
    let module = crate::module(&(SOURCE.to_owned() + "float f(float x) { return hypot(x, 2); }"));
    assert!(module.functions.values().any(|function| function.name.ends_with(".builtin")));
    for function in module.functions.values() {
        let is_program = !function.name.ends_with(".builtin");
        assert!(function.insts().all(|inst| function.position(inst).is_known() == is_program), "{function:#}");
    }
    let third = module.functions.values().find(|function| function.name == "third").unwrap();
    let division = third.insts().find(|&inst| third[inst].op == Op::Binary(Binary::FDiv)).unwrap();
    assert_eq!(third.position(division).column, 14);
}

#[test]
fn library_code_takes_the_line_of_its_call() {
    let source = "#line 1 \"a.cl\"\nkernel void k(global float *p) {\nfloat x = p[get_global_id(0)];\nx = exp(x);\np[get_global_id(0)] = x; }";
    assert_eq!(lines(&crate::module(source), |_, inst| inst.op == Op::Fma), ["a.cl:3"]);
}

#[test]
fn spirv_has_those_of_op_line() {
    let module = spirv_kernel(
        "OpLine %file 7 3
        %x = OpLoad %uint %p
        OpLine %file 8 3
        %y = OpExtInst %uint %std popcount %x
        OpLine %file 9 3
        %z = OpIMul %uint %x %y
        OpStore %p %z",
    );
    assert_eq!(lines(&module, |_, inst| inst.op == Op::Unary(davit_ir::Unary::Popcount)), ["kernel.cl:8"]);
    assert!(lines(&module, |_, inst| matches!(inst.op, Op::Load(_))).contains(&"kernel.cl:7".into()));
    assert_eq!(lines(&module, |_, inst| matches!(inst.op, Op::Store(_))), ["kernel.cl:9"]);
}
