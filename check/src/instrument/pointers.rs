//! Tags on pointers. They pass through calls, choices and memory unaided, but the program must never see one.

use davit_abi::hooks::{ADDRESS_BITS, tag};
use davit_compile::opt::rewrite::rewrite;
use davit_compile::opt::sroa;
use davit_ir::{Binary, Builder, Cast, Function, Op, Type, Value};
use rustc_hash::FxHashSet;

/// How many operations an address is followed back through.
const DEPTH: u32 = 8;

pub fn tagged(builder: &mut impl Builder, pointer: Value, object: usize) -> Value {
    let address = builder.bitcast(Type::I64, pointer);
    let address = builder.binary_const(Binary::Or, address, tag(object));
    builder.bitcast(Type::PTR, address)
}

/// The address alone, as an integer.
pub fn address(builder: &mut impl Builder, pointer: Value) -> Value {
    let bits = builder.bitcast(Type::I64, pointer);
    builder.binary_const(Binary::And, bits, ADDRESS_BITS)
}

pub fn untagged(builder: &mut impl Builder, pointer: Value) -> Value {
    let address = address(builder, pointer);
    builder.bitcast(Type::PTR, address)
}

/// The program's conversions between pointers and integers.
#[derive(Default)]
pub struct Conversions {
    /// Each is an instruction that clears a tag.
    addresses: FxHashSet<Value>,
    pointers: FxHashSet<Value>,
}

impl Conversions {
    /// Gives the replacement of a cast, if it needs one.
    pub fn note(&mut self, builder: &mut impl Builder, cast: Value) -> Option<Value> {
        let operand = builder.function()[cast].args[0];
        if builder.ty(cast) == Type::PTR {
            self.pointers.insert(cast);
        } else if builder.ty(operand) == Type::PTR {
            let address = address(builder, operand);
            self.addresses.insert(address);
            return Some(builder.bitcast(builder.ty(cast), address));
        }
        None
    }

    /// A pointer that is computed from exactly one other's address gets that one's tag.
    pub fn restore_tags(self, function: &mut Function) {
        if self.addresses.is_empty() || self.pointers.is_empty() {
            return;
        }
        sroa::run(function);
        rewrite(function, |editor, inst| {
            self.pointers.get(&inst)?;
            let (address, mut origins) = (editor.function[inst].args[0], Vec::new());
            self.find_origins(editor.function, address, DEPTH, &mut origins);
            let [origin] = origins[..] else { return None };
            let tag = editor.binary_const(Binary::And, editor.function[origin].args[0], !ADDRESS_BITS);
            let bits = editor.binary(Binary::Add, address, tag);
            Some(editor.emit(Op::Cast(Cast::Bits), Type::PTR, &[bits]))
        });
    }

    fn find_origins(&self, function: &Function, value: Value, depth: u32, origins: &mut Vec<Value>) {
        match function[value].op {
            Op::Binary(Binary::And) if self.addresses.contains(&value) => origins.push(value),
            // A mask that keeps the top bit rounds an address. Any other leaves a small number.
            Op::Binary(Binary::And) if function.as_constant(function[value].args[1]).is_none_or(|it| it >> 63 == 0) => {
            }
            Op::Binary(Binary::Add | Binary::Sub | Binary::And | Binary::Or) if depth > 0 => {
                function[value].args.iter().for_each(|&arg| self.find_origins(function, arg, depth - 1, origins));
            }
            _ => {}
        }
    }
}
