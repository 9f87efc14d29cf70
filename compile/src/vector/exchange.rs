//! Sub-group operations, where the lanes are one sub-group.

use davit_ir::{Binary, Builder, Cast, Op, Scalar, Space, SubGroup, Type, Value};

use super::lanes::Lanes;
use super::per_lane::Spill;

impl Lanes<'_, '_> {
    pub fn sub_group(&mut self, op: SubGroup, args: &[Value], mask: Value) -> Option<Value> {
        match op {
            SubGroup::Lane => Some(self.editor.constant(Type::I32, 0)),
            SubGroup::Shuffle => Some(self.exchange(args[0], args[1])),
            SubGroup::Ballot => {
                let votes = self.all(args[0]);
                let votes = self.editor.binary(Binary::And, votes, mask);
                let bits = self.editor.emit(Op::MaskBits, Type::I64, &[votes]);
                Some(self.editor.cast(Cast::Trunc, Scalar::I32, bits))
            }
            SubGroup::Barrier => None,
            SubGroup::Width | SubGroup::Id => unreachable!("{op:?} is settled before the code is widened"),
        }
    }

    fn exchange(&mut self, value: Value, lane: Value) -> Value {
        if self.shapes.is_uniform(value) {
            return self.held(value);
        }
        let (values, is_shared) = (self.all(value), self.shapes.is_uniform(lane));
        let lanes = if is_shared { self.held(lane) } else { self.all(lane) };
        let lanes = self.editor.binary_const(Binary::And, lanes, (self.width - 1).into());
        if let Some(picks) = self.editor.function.as_constant_lanes(lanes) {
            return self.editor.shuffle(values, values, &picks);
        }
        let (spill, ty) = (Spill::of(self.editor, values), self.editor.ty(values));
        if is_shared {
            return spill.lane(self.editor, lanes);
        }
        let gather = Op::Gather { access: Space::Private.into(), scale: ty.scalar.bytes() };
        let all = self.editor.constant(ty.with_scalar(Scalar::Bool), 1);
        self.editor.emit(gather, ty, &[spill.address, lanes, all])
    }
}
