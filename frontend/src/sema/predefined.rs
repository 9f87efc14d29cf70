//! The names that every program starts with. A program's own declarations can hide them.

use davit_ir::{ImageAccess, ImageKind};

use super::types::{Element, Qualified, Qualifiers, Type};
use crate::Language;

const NUMBERS: [(&str, Element); 11] = [
    ("char", Element::Char),
    ("uchar", Element::UChar),
    ("short", Element::Short),
    ("ushort", Element::UShort),
    ("int", Element::Int),
    ("uint", Element::UInt),
    ("long", Element::Long),
    ("ulong", Element::ULong),
    ("half", Element::Half),
    ("float", Element::Float),
    ("double", Element::Double),
];

const WIDTHS: [(&str, u8); 6] = [("", 1), ("2", 2), ("3", 3), ("4", 4), ("8", 8), ("16", 16)];

const MEMORY_ENUMERATORS: [(&str, u64); 11] = [
    ("order_relaxed", 0),
    ("order_acquire", 2),
    ("order_release", 3),
    ("order_acq_rel", 4),
    ("order_seq_cst", 5),
    ("scope_work_item", 0),
    ("scope_work_group", 1),
    ("scope_device", 2),
    ("scope_all_svm_devices", 3),
    ("scope_all_devices", 3),
    ("scope_sub_group", 4),
];

/// Any predefined type. The atomic ones are in every version of the language, as they are in PoCL.
pub fn qualified_type_named<'t>(name: &str, language: Language) -> Option<Qualified<'t>> {
    if let Some(ty) = enqueuing_type(name).filter(|_| language.has_blocks_and_pipes()) {
        return Some(Qualified { ty, qualifiers: Qualifiers { is_queue: name == "queue_t", ..Qualifiers::default() } });
    }
    let Some(plain) = name.strip_prefix("atomic_") else { return type_named(name).map(Qualified::from) };
    Some(Qualified { ty: atomic_type(plain)?, qualifiers: Qualifiers { is_atomic: true, ..Qualifiers::default() } })
}

/// A predefined type that is not atomic.
pub fn type_named<'t>(name: &str) -> Option<Type<'t>> {
    let image = |kind| Type::Image(kind, ImageAccess::ReadOnly);
    Some(match name {
        "bool" => Type::BOOL,
        "size_t" | "uintptr_t" => Type::SIZE,
        "ptrdiff_t" | "intptr_t" => Type::LONG,
        "cl_mem_fence_flags" => Type::UINT,
        "sampler_t" => Type::Sampler,
        "event_t" => Type::Event,
        "image1d_t" => image(ImageKind::Image1d),
        "image1d_buffer_t" => image(ImageKind::Image1dBuffer),
        "image1d_array_t" => image(ImageKind::Image1dArray),
        "image2d_t" => image(ImageKind::Image2d),
        "image2d_array_t" => image(ImageKind::Image2dArray),
        "image2d_depth_t" => image(ImageKind::Image2dDepth),
        "image2d_array_depth_t" => image(ImageKind::Image2dArrayDepth),
        "image3d_t" => image(ImageKind::Image3d),
        "memory_order" | "memory_scope" => Type::UINT,
        "_Float16" | "__fp16" => Type::HALF,
        "__int128_t" => Type::Number(Element::LongLong, 1),
        "__uint128_t" => Type::Number(Element::ULongLong, 1),
        _ => return number_type(name),
    })
}

/// The opaque types of pipes and device queues are numbers, which only the library and the host look into.
fn enqueuing_type<'t>(name: &str) -> Option<Type<'t>> {
    match name {
        "queue_t" | "clk_event_t" | "reserve_id_t" => Some(Type::SIZE),
        "kernel_enqueue_flags_t" | "clk_profiling_info" => Some(Type::INT),
        "ndrange_t" => Some(Type::ND_RANGE),
        _ => None,
    }
}

fn number_type<'t>(name: &str) -> Option<Type<'t>> {
    let (stem, lanes) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let element = NUMBERS.iter().find(|entry| entry.0 == stem)?.1;
    Some(Type::Number(element, WIDTHS.iter().find(|entry| entry.0 == lanes)?.1))
}

fn atomic_type<'t>(plain: &str) -> Option<Type<'t>> {
    match plain {
        "flag" => Some(Type::INT),
        "int" | "uint" | "long" | "ulong" | "half" | "float" | "double" => number_type(plain),
        "size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t" => type_named(plain),
        _ => None,
    }
}

pub fn constant_named<'t>(name: &str) -> Option<(Type<'t>, u64)> {
    match name {
        "true" | "false" => Some((Type::BOOL, (name == "true").into())),
        "HALF_MAX" => Some((Type::HALF, 0x7bff)),
        "HALF_MIN" => Some((Type::HALF, 0x0400)),
        "HALF_EPSILON" => Some((Type::HALF, 0x1400)),
        _ => {
            let name = name.strip_prefix("memory_")?;
            MEMORY_ENUMERATORS.iter().find(|entry| entry.0 == name).map(|entry| (Type::INT, entry.1))
        }
    }
}
