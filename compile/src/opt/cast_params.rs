//! Replaces a block's parameter that is always the 64-bit extension of another, by extending that in the block.
//!
//! Rotating `for (int i = 0; i < size; i++)` leaves `(long)i` as a variable of its own, whose stride nothing would see.

use davit_ir::{Block, Cast, Function, Op, Scalar, Type, Value, eval};

use super::Substitution;
use crate::analysis::bits::is_non_negative;
use crate::analysis::patterns::cast_operand;
use crate::analysis::values::incoming_values;

/// A block takes time as the square of its parameters.
const MAX_PARAMS: usize = 32;

/// The old parameters stay until dead code is removed.
pub fn run(function: &mut Function) {
    let (incoming, mut substitution) = (incoming_values(function), Substitution::default());
    let blocks: Vec<Block> = function.blocks.keys().filter(|&it| function[it].params.len() <= MAX_PARAMS).collect();
    for block in blocks {
        let params = function[block].params.clone();
        for &wide in &params {
            let is_source = |&(op, narrow): &(Cast, Value)| {
                let mut pairs = incoming[wide].iter().zip(&incoming[narrow]);
                (function.ty(wide), function.ty(narrow)) == (Type::I64, Type::I32)
                    && !incoming[wide].is_empty()
                    && pairs.all(|(&wide, &narrow)| is_extension(function, op, wide, narrow))
            };
            let mut ways = params.iter().flat_map(|&narrow| [(Cast::SExt, narrow), (Cast::ZExt, narrow)]);
            if let Some((op, narrow)) = ways.find(is_source) {
                let extension = function.add_value(Op::Cast(op), Type::I64, &[narrow]);
                function[block].insts.insert(0, extension);
                substitution.replace(wide, extension);
            }
        }
    }
    substitution.apply(function);
}

fn is_extension(function: &Function, op: Cast, wide: Value, narrow: Value) -> bool {
    let is_same_number = |bits: u64| function.as_constant(wide) == Some(eval::cast(op, Scalar::I32, Scalar::I64, bits));
    // A number that is not negative is extended by zeros, whichever was asked for.
    let is_either = || cast_operand(function, Cast::ZExt, wide) == Some(narrow) && is_non_negative(function, narrow);
    cast_operand(function, op, wide) == Some(narrow)
        || function.as_constant(narrow).is_some_and(is_same_number)
        || is_either()
}
