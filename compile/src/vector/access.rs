//! How the addresses of one memory access are spread over the lanes.

use davit_ir::{Access, Function, Type, Value};

use super::MAX_LANES;
use super::shapes::{Shape, Shapes};
use crate::analysis::address::Indexed;

#[derive(Clone, Copy)]
pub enum Spread {
    /// The address itself has this stride.
    Strided(i64),
    /// The index is strided, and does not wrap between lanes, active or not.
    Counted(Indexed, i64),
    Indexed(Indexed),
    Scattered,
}

impl Spread {
    pub fn of(function: &Function, shapes: &Shapes, pointer: Value, access: Access) -> Self {
        if let Shape::Strided(stride) = shapes.of(pointer) {
            return Self::Strided(stride);
        }
        let Some(indexed) = Indexed::of(function, pointer).filter(|indexed| shapes.is_uniform(indexed.base)) else {
            return Self::Scattered;
        };
        match shapes.of(indexed.index).stride().filter(|_| indexed.cannot_wrap(function, access)) {
            Some(stride) if stride.unsigned_abs() < indexed.headroom() / u64::from(2 * MAX_LANES) => {
                Self::Counted(indexed, stride * i64::from(indexed.scale))
            }
            _ => Self::Indexed(indexed),
        }
    }

    /// The stride of a load or a store.
    pub fn stride_of(function: &Function, shapes: &Shapes, inst: Value) -> Option<i64> {
        Self::of(function, shapes, function[inst].args[0], function[inst].op.access()?).stride()
    }

    /// The bytes from one lane's address to the next's.
    pub fn stride(self) -> Option<i64> {
        match self {
            Self::Strided(stride) | Self::Counted(_, stride) => Some(stride),
            Self::Indexed(_) | Self::Scattered => None,
        }
    }
}

/// Whether loading whole rows, and dropping the elements between those wanted, beats a load for each lane.
pub fn suits_rows(ty: Type, stride: i64) -> bool {
    let element = i64::from(ty.scalar.bytes());
    stride > ty.bytes().into() && stride % element == 0 && stride / element <= 4
}
