use davit_ir::abi::PrintArgument;
use davit_ir::interpret::{Grid, Interpreter};
use davit_ir::{Access, Module, Op, Space, Type};

use crate::{module, module_with};

fn count(module: &Module, wanted: impl Fn(Op, Type) -> bool) -> usize {
    let insts = module.functions.values().flat_map(|function| function.insts().map(move |inst| &function[inst]));
    insts.filter(|inst| wanted(inst.op, inst.ty)).count()
}

#[test]
fn products_fuse_within_an_expression_unless_forbidden() {
    let (on, off) = ("_Pragma(\"OPENCL FP_CONTRACT ON\")", "_Pragma(\"OPENCL FP_CONTRACT OFF\")");
    for (before, body, fused) in [
        ("", "a = a * b + b; a = b - a * b; a += a * b;".to_owned(), 3),
        ("", "float p = a * b; a = p + b; a = (b = a * b) + 1; a = a * b + 1.0;".into(), 0),
        (off, "a = a * b + b;".into(), 0),
        (off, format!("{{ {on} a = a * b + b; }} a = a * b + b;"), 1),
        ("", format!("{off} a = a * b + b; {{ a = a * b + b; }} }} void g(float a) {{ a = a * a + a;"), 1),
    ] {
        let module = module(&format!("{before} void f(float a, float b) {{ {body} }}"));
        assert_eq!(count(&module, |op, _| op == Op::MulAdd), fused, "{before} {body}");
    }
}

#[test]
fn a_component_in_shared_memory_is_written_alone() {
    let module = module("void f(global int4 *p) { p->xz = (int2)(1, 2); }");
    assert_eq!(count(&module, |op, _| op == Op::Load(Space::Global.into())), 0);
    assert_eq!(count(&module, |op, _| op == Op::Store(Space::Global.into())), 2);
}

#[test]
fn volatile_objects_are_read_even_for_nothing() {
    let module = module("typedef struct { int a; } S; void f(volatile global S *p) { p->a; (void)p[1].a; }");
    assert_eq!(count(&module, |op, _| op == Op::Load(Access::new(Space::Global, true))), 2);
}

#[test]
fn what_nothing_reaches_is_left_out() {
    let module = module(
        "static constant int table[] = {1}; static float f(int i) { return sin(1.0f * table[i]); } inline void g(void) {}",
    );
    assert_eq!((module.functions.len(), module.globals.len()), (0, 0));
}

#[test]
fn constants_can_be_single_precision() {
    let source = "_Static_assert(sizeof(1.0) == SIZE, \"\");";
    module_with(source, "-DSIZE=8");
    module_with(source, "-DSIZE=4 -cl-single-precision-constant");
}

#[test]
fn printf_gets_a_record_for_each_argument() {
    let module = module(r#"kernel void k(void) { printf("%d %v2hhu %f", (char)-2, (uchar2)(255, 1), 0.5f); }"#);
    let mut interpreter = Interpreter::new(&module);
    interpreter.launch(&module.kernels[0], &Grid::linear(1, 1), &[]).unwrap();
    assert_eq!(interpreter.printed[0].format, b"%d %v2hhu %f");
    let expected = [
        (PrintArgument::INTEGER, vec![-2i64 as u64]),
        (PrintArgument::INTEGER, vec![255, 1]),
        (PrintArgument::FLOAT, vec![0.5f64.to_bits()]),
    ];
    assert_eq!(interpreter.printed[0].arguments, expected);
}
