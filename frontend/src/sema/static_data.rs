//! The bytes that objects in global and constant memory start with, which constant expressions may also read.

use davit_ir::{self as ir, GlobalId, Linkage, Relocation, Space};
use smallvec::smallvec;

use super::constants::{Constant, Lanes, pick};
use super::tree::{Kind, Part, Place};
use super::types::{Qualified, Qualifiers, Type};
use super::{Checked, Checker};
use crate::limits;
use crate::source::Span;

/// Constant data being made.
#[derive(Default)]
struct Data {
    bytes: Vec<u8>,
    relocations: std::collections::BTreeMap<u64, Relocation>,
}

impl Data {
    fn range(&mut self, offset: u64, bytes: u64) -> &mut [u8] {
        while let Some((&overwritten, _)) = self.relocations.range(offset..offset + bytes).next() {
            self.relocations.remove(&overwritten);
        }
        let end = (offset + bytes) as usize;
        self.bytes.resize(self.bytes.len().max(end), 0);
        &mut self.bytes[offset as usize..end]
    }
}

impl<'t> Checker<'t> {
    /// The defined constant that a place lies wholly inside, and its offset there.
    fn locate(&self, place: &Place<'t>) -> Option<(&ir::Global, u64)> {
        let address = self.evaluate(place.address).filter(|_| !place.object.qualifiers.is_volatile)?;
        let (global, offset) = (&self.program.globals[address.base?], address.lanes[0]);
        let is_inside = offset.checked_add(place.object.ty.bytes())? <= global.bytes;
        // Outside functions, nothing has yet changed a variable.
        let is_known = |&is_read_only: &bool| is_read_only || self.frame.is_none();
        let is_fixed = global.space == Space::Constant || self.initialised.get(&address.base?).is_some_and(is_known);
        (is_inside && is_fixed && global.linkage != Linkage::Imported).then_some((global, offset))
    }

    pub(super) fn read(&self, place: &Place<'t>) -> Option<Constant> {
        let (global, offset) = self.locate(place)?;
        let ty = place.object.ty;
        if let Some(relocation) = relocations_in(global, offset.saturating_sub(7), offset + ty.bytes()).first() {
            let address = Constant { lanes: smallvec![relocation.addend as u64], base: Some(relocation.target) };
            return (relocation.offset == offset && ty.pointee().is_some()).then_some(address);
        }
        let lanes = read_lanes(ty, global.data.get(offset as usize..).unwrap_or_default());
        Some(place.lanes.map_or(lanes.clone(), |picks| pick(&lanes, picks)).into())
    }

    fn write(&self, data: &mut Data, part: Part<'t>, shift: u64) -> Option<()> {
        match part {
            Part::Zero { offset, bytes } => {
                let written = (data.bytes.len() as u64).saturating_sub(shift + offset);
                if written > 0 {
                    data.range(shift + offset, bytes.min(written)).fill(0);
                }
            }
            Part::Value { offset, value } if value.ty.is_aggregate() => {
                let Kind::Load(place) = value.kind else { return None };
                self.write(data, Part::Zero { offset, bytes: value.ty.bytes() }, shift)?;
                self.write_copy(data, place, shift + offset)?;
            }
            Part::Value { offset, value } => {
                let (offset, Constant { lanes, base }) = (shift + offset, self.evaluate(value)?);
                let bytes = data.range(offset, value.ty.bytes());
                match base {
                    Some(target) => {
                        _ = data.relocations.insert(offset, Relocation { offset, target, addend: lanes[0] as i64 })
                    }
                    None => write_lanes(&lanes, value.ty, bytes),
                }
            }
        }
        Some(())
    }

    fn write_copy(&self, data: &mut Data, from: &Place<'t>, to: u64) -> Option<()> {
        if let Kind::Initialize(_, parts) = from.address.kind {
            return parts.iter().try_for_each(|&part| self.write(data, part, to));
        }
        let (global, start) = self.locate(from)?;
        let bytes = from.object.ty.bytes();
        let source = global.data.get(start as usize..).unwrap_or_default();
        data.range(to, bytes).iter_mut().zip(source).for_each(|(to, from)| *to = *from);
        for relocation in relocations_in(global, start, (start + bytes).saturating_sub(7)) {
            let offset = relocation.offset - start + to;
            data.relocations.insert(offset, Relocation { offset, ..*relocation });
        }
        Some(())
    }

    fn data(&self, parts: &[Part<'t>]) -> Option<Data> {
        let mut data = Data::default();
        parts.iter().try_for_each(|&part| self.write(&mut data, part, 0))?;
        Some(data)
    }

    /// Takes from the program's allowance for constant data or for variables, or else gives that allowance.
    fn reserve(&mut self, space: Space, bytes: u64) -> Result<(), u64> {
        let (used, limit) = match space {
            Space::Constant => (&mut self.constant_bytes, limits::CONSTANT_BYTES),
            _ => (&mut self.variable_bytes, limits::VARIABLE_BYTES),
        };
        *used = Some(*used + bytes).filter(|&total| total <= limit).ok_or(limit)?;
        Ok(())
    }

    fn fill(&mut self, global: GlobalId, bytes: u64, data: Data) {
        let global = &mut self.program.globals[global];
        (global.bytes, global.data, global.relocations) = (bytes, data.bytes, data.relocations.into_values().collect());
    }

    /// Gives an object this value, if that is constant.
    pub(super) fn try_to_fill(&mut self, global: GlobalId, ty: Type, parts: &[Part<'t>]) -> bool {
        self.data(parts).map(|data| self.fill(global, ty.bytes(), data)).is_some()
    }

    /// Gives an object in global or constant memory its first value, which replaces a tentative zero.
    pub(super) fn define(
        &mut self,
        global: GlobalId,
        object: Qualified,
        parts: &[Part<'t>],
        span: Span,
    ) -> Checked<()> {
        let space = self.program.globals[global].space;
        // A flexible array member lies past the end of its type.
        let bytes = parts.iter().map(Part::end).fold(object.ty.bytes(), u64::max);
        let counted = if self.defined.insert(global) { 0 } else { self.program.globals[global].bytes };
        if let Err(limit) = self.reserve(space, bytes.saturating_sub(counted)) {
            let what = if space == Space::Constant { "constant data" } else { "global variables" };
            return self.fail(span, format!("the program has more than {limit} bytes of {what}"));
        }
        let data =
            self.data(parts).ok_or_else(|| self.error(span, "the initialiser is not a compile-time constant"))?;
        self.fill(global, bytes, data);
        if !parts.is_empty() {
            self.initialised.insert(global, object.qualifiers.is_read_only() && !object.qualifiers.is_volatile);
        }
        Ok(())
    }

    /// A new object in global or constant memory, which has no data yet.
    pub(super) fn unnamed_object(&mut self, ty: Type<'t>, space: Space) -> (GlobalId, Place<'t>) {
        let global = self.internal_global("constant", space, ty, ty.align());
        let object = Qualified { ty, qualifiers: Qualifiers::in_space(space) };
        (global, Place::new(self.node(Type::ADDRESS, Kind::Global(global)), object))
    }

    /// The value of a private aggregate in constant memory, if it is constant and not mostly padding.
    pub(super) fn constant_copy(&mut self, ty: Type<'t>, parts: &[Part<'t>]) -> Option<Place<'t>> {
        let is_worthwhile =
            ty.bytes() <= 256 * parts.len() as u64 && self.constant_bytes + ty.bytes() <= limits::CONSTANT_BYTES;
        let data = is_worthwhile.then(|| self.data(parts))??;
        self.reserve(Space::Constant, ty.bytes()).ok()?;
        let (global, place) = self.unnamed_object(ty, Space::Constant);
        self.fill(global, ty.bytes(), data);
        Some(place)
    }
}

fn relocations_in(global: &ir::Global, start: u64, end: u64) -> &[Relocation] {
    let before = |offset| global.relocations.partition_point(|relocation| relocation.offset < offset);
    &global.relocations[before(start)..before(end.max(start))]
}

fn lane_bytes(ty: Type) -> usize {
    ty.lowered().scalar.bytes().max(1) as usize
}

pub fn write_lanes(lanes: &[u64], ty: Type, bytes: &mut [u8]) {
    for (lane, bytes) in lanes.iter().zip(bytes.chunks_mut(lane_bytes(ty))) {
        bytes.copy_from_slice(&lane.to_le_bytes()[..bytes.len()]);
    }
}

/// Bytes past the end are zero.
pub fn read_lanes(ty: Type, bytes: &[u8]) -> Lanes {
    let lanes =
        bytes.chunks(lane_bytes(ty)).map(|lane| lane.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
    lanes.chain(std::iter::repeat(0)).take(ty.lowered().lanes.into()).collect()
}
