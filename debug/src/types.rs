//! The source's types, as DWARF entries.

use davit_abi::SourceMap;
use davit_ir::TypeId;
use davit_ir::debug::{DebugInfo, Encoding, SourceType};
use gimli::constants::*;
use gimli::write::{AttributeValue as Value, Unit, UnitEntryId};

/// Adds an entry. Its name, if it has one, is cut at any NUL.
pub fn add(
    unit: &mut Unit,
    (parent, tag): (UnitEntryId, DwTag),
    name: Option<&str>,
    attributes: impl IntoIterator<Item = (DwAt, Value)>,
) -> UnitEntryId {
    let id = unit.add(parent, tag);
    let name = name.and_then(|name| name.split('\0').next()).map(|name| (DW_AT_name, Value::String(name.into())));
    name.into_iter().chain(attributes).for_each(|(name, value)| unit.get_mut(id).set(name, value));
    id
}

fn size(bytes: u64) -> (DwAt, Value) {
    (DW_AT_byte_size, Value::Udata(bytes))
}

fn add_bound(unit: &mut Unit, array: UnitEntryId, length: Option<u64>) {
    add(unit, (array, DW_TAG_subrange_type), None, length.map(|length| (DW_AT_count, Value::Udata(length))));
}

/// Gives the entry of each type, in order.
pub fn add_all(unit: &mut Unit, info: &DebugInfo) -> Vec<UnitEntryId> {
    let root = unit.root();
    let head = |ty: &SourceType| match ty {
        SourceType::Number { name, .. } => add(unit, (root, DW_TAG_base_type), Some(name), []),
        SourceType::Vector(..) => add(unit, (root, DW_TAG_array_type), None, [(DW_AT_GNU_vector, Value::Flag(true))]),
        SourceType::Array(..) => add(unit, (root, DW_TAG_array_type), None, []),
        SourceType::Pointer(_) => add(unit, (root, DW_TAG_pointer_type), None, [size(8)]),
        SourceType::Alias(name, _) => add(unit, (root, DW_TAG_typedef), Some(name), []),
        SourceType::Record { tag, is_union, bytes, .. } => {
            let kind = if *is_union { DW_TAG_union_type } else { DW_TAG_structure_type };
            add(unit, (root, kind), tag.as_deref(), [bytes.map_or((DW_AT_declaration, Value::Flag(true)), size)])
        }
    };
    let entries: Vec<_> = info.types.values().map(head).collect();
    let of = |id: TypeId| (DW_AT_type, Value::UnitRef(entries[id.as_u32() as usize]));
    for (ty, &entry) in info.types.values().zip(&entries) {
        let attributes = match *ty {
            SourceType::Number { bytes, encoding, .. } => {
                vec![size(bytes), (DW_AT_encoding, Value::Encoding(encoding_of(encoding, bytes)))]
            }
            SourceType::Vector(lane, lanes) => {
                add_bound(unit, entry, Some(lanes));
                let SourceType::Number { bytes, .. } = info.types[lane] else { continue };
                vec![of(lane), size(bytes * lanes.next_power_of_two())]
            }
            SourceType::Array(element, length) => {
                add_bound(unit, entry, length);
                vec![of(element)]
            }
            SourceType::Pointer(to) => Vec::from_iter(to.map(of)),
            SourceType::Alias(_, ty) => vec![of(ty)],
            SourceType::Record { ref members, .. } => {
                for member in members {
                    let offset = (DW_AT_data_member_location, Value::Udata(member.offset));
                    add(unit, (entry, DW_TAG_member), member.name.as_deref(), [of(member.ty), offset]);
                }
                continue;
            }
        };
        attributes.into_iter().for_each(|(name, value)| unit.get_mut(entry).set(name, value));
    }
    entries
}

fn encoding_of(encoding: Encoding, bytes: u64) -> DwAte {
    match (encoding, bytes) {
        (Encoding::Bool, _) => DW_ATE_boolean,
        (Encoding::Signed, 1) => DW_ATE_signed_char,
        (Encoding::Unsigned, 1) => DW_ATE_unsigned_char,
        (Encoding::Signed, _) => DW_ATE_signed,
        (Encoding::Unsigned, _) => DW_ATE_unsigned,
        (Encoding::Float, _) => DW_ATE_float,
        (Encoding::Complex, _) => DW_ATE_complex_float,
    }
}

/// The type of the ids that start a work-item's record.
pub fn add_ids(unit: &mut Unit) -> UnitEntryId {
    let (root, of) = (unit.root(), |id| (DW_AT_type, Value::UnitRef(id)));
    let word = add(
        unit,
        (root, DW_TAG_base_type),
        Some("size_t"),
        [size(8), (DW_AT_encoding, Value::Encoding(DW_ATE_unsigned))],
    );
    let triple = add(unit, (root, DW_TAG_array_type), None, [of(word)]);
    add_bound(unit, triple, Some(3));
    let ids = add(unit, (root, DW_TAG_structure_type), None, [size(SourceMap::SPARE)]);
    for (offset, (_, name)) in (0..).step_by(24).zip(SourceMap::IDS) {
        add(unit, (ids, DW_TAG_member), Some(name), [of(triple), (DW_AT_data_member_location, Value::Udata(offset))]);
    }
    ids
}
