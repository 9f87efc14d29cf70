//! What a file test cannot show: that a pass is right for many numbers.

use davit_ir::interpret::Interpreter;
use davit_ir::{Binary, Builder, Cursor, Function, Module, Scalar, Terminator, eval};

use super::divide;

#[test]
fn division_by_a_constant_is_exact() {
    for scalar in [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64] {
        let near = |at: u64| [at.wrapping_sub(1), at, at.wrapping_add(1)].map(|it| it & scalar.ones());
        let small = (0..40u64).chain([641, 1000, 65_537, 1_000_000_007]).flat_map(|it| [it, it.wrapping_neg()]);
        let numbers: Vec<u64> = small.chain([scalar.sign_bit(), scalar.sign_bit() / 2]).flat_map(near).collect();
        let ops = [Binary::SDiv, Binary::UDiv, Binary::SRem, Binary::URem];
        for (op, divisor) in numbers.iter().flat_map(|&divisor| ops.map(|op| (op, divisor))) {
            let mut function = Function::new("f", &[scalar.into()], scalar.into());
            let (x, mut cursor) = (function.params()[0], Cursor::new(&mut function, Function::ENTRY));
            let result = cursor.binary_const(op, x, divisor);
            cursor.terminate(Terminator::Return(Some(result)));
            divide::run(&mut function);
            let mut module = Module::default();
            let id = module.functions.push(function);
            let last_multiples = [scalar.ones(), scalar.sign_bit() - 1].map(|top| top - top % divisor.max(1));
            for x in numbers.iter().copied().chain(last_multiples.into_iter().flat_map(near)) {
                let got = Interpreter::new(&module).call(id, &[&[x]]).unwrap();
                assert_eq!(got[..], [eval::binary(op, scalar, x, divisor)], "{x:#x} {op:?} {divisor:#x} as {scalar:?}");
            }
        }
    }
}
