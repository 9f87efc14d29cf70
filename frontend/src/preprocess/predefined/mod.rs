//! The macros that every program starts with. Each is looked for only when its name is first seen.

mod clang;

use davit_ir::abi::sampler;

use crate::options::{EXTENSIONS, FEATURES, Language};

/// What follows `name` in its `#define`, if it is predefined.
pub fn definition(name: &str, language: Language) -> Option<String> {
    if !name.starts_with(|first: char| first.is_ascii_uppercase() || matches!(first, '_' | 'c' | 'k')) {
        return None;
    }
    if matches!(name, "kernel_exec" | "__kernel_exec") {
        return Some(KERNEL_EXEC.into());
    }
    if name == "ATOMIC_VAR_INIT" {
        return Some("(value) (value)".into());
    }
    let body = lookup(CONSTANTS, name).map(str::to_owned).or_else(|| clang::body(name));
    let body = body.or_else(|| lookup(DEVICE_QUEUES, name).filter(|_| language.is_2_or_later()).map(str::to_owned));
    let body = body.or_else(|| mathematical(name)).or_else(|| Some(number(name, language)?.to_string()));
    Some(format!(" {}", body?))
}

fn lookup<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(known, _)| *known == name).map(|&(_, value)| value)
}

fn mathematical(name: &str) -> Option<String> {
    let name = name.strip_prefix("M_")?;
    let (name, suffix) = [("_F", "f"), ("_H", "h"), ("", "")]
        .iter()
        .find_map(|(end, suffix)| Some((name.strip_suffix(end)?, suffix)))?;
    Some(format!("{:?}{suffix}", lookup(MATHEMATICAL, name)?))
}

fn number(name: &str, language: Language) -> Option<u32> {
    if let Some(name) = name.strip_prefix("CLK_") {
        let position = |names: &[&str], first: u32| Some(first + names.iter().position(|&n| n == name)? as u32);
        return lookup(FLAGS, name).or(position(CHANNEL_ORDERS, 0x10B0)).or(position(CHANNEL_TYPES, 0x10D0));
    }
    match name {
        "__OPENCL_C_VERSION__" => Some(language.version.into()),
        "__FAST_RELAXED_MATH__" => language.fast_relaxed_math.then_some(1),
        "__FINITE_MATH_ONLY__" => Some(language.finite_math_only.into()),
        "ATOMIC_FLAG_INIT" => Some(0),
        // A source that tests for it may go on to use generic pointers.
        "cl_ext_float_atomics" => language.is_2_or_later().then_some(1),
        _ => {
            let features = FEATURES.iter().filter(|_| language.is_2_or_later());
            EXTENSIONS.iter().chain(features).any(|capability| capability.name == name).then_some(1)
        }
    }
}

const KERNEL_EXEC: &str =
    "(X, typen) __kernel __attribute__((work_group_size_hint(X, 1, 1))) __attribute__((vec_type_hint(typen)))";

const MATHEMATICAL: &[(&str, f64)] = {
    use std::f64::consts::*;
    &[
        ("E", E),
        ("LOG2E", LOG2_E),
        ("LOG10E", LOG10_E),
        ("LN2", LN_2),
        ("LN10", LN_10),
        ("PI", PI),
        ("PI_2", FRAC_PI_2),
        ("PI_4", FRAC_PI_4),
        ("1_PI", FRAC_1_PI),
        ("2_PI", FRAC_2_PI),
        ("2_SQRTPI", FRAC_2_SQRT_PI),
        ("SQRT2", SQRT_2),
        ("SQRT1_2", FRAC_1_SQRT_2),
    ]
};

const FLAGS: &[(&str, u32)] = &[
    ("LOCAL_MEM_FENCE", 1),
    ("GLOBAL_MEM_FENCE", 2),
    ("IMAGE_MEM_FENCE", 4),
    ("NORMALIZED_COORDS_FALSE", 0),
    ("NORMALIZED_COORDS_TRUE", sampler::NORMALIZED_COORDS),
    ("ADDRESS_NONE", sampler::ADDRESS_NONE),
    ("ADDRESS_CLAMP_TO_EDGE", sampler::ADDRESS_CLAMP_TO_EDGE),
    ("ADDRESS_CLAMP", sampler::ADDRESS_CLAMP),
    ("ADDRESS_REPEAT", sampler::ADDRESS_REPEAT),
    ("ADDRESS_MIRRORED_REPEAT", sampler::ADDRESS_MIRRORED_REPEAT),
    ("FILTER_NEAREST", sampler::FILTER_NEAREST),
    ("FILTER_LINEAR", sampler::FILTER_LINEAR),
];

const DEVICE_QUEUES: &[(&str, &str)] = &[
    ("CLK_NULL_RESERVE_ID", "((reserve_id_t)-1)"),
    ("CLK_NULL_EVENT", "((clk_event_t)-1)"),
    ("CLK_NULL_QUEUE", "0"),
    ("CLK_ENQUEUE_FLAGS_NO_WAIT", "0"),
    ("CLK_ENQUEUE_FLAGS_WAIT_KERNEL", "1"),
    ("CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP", "2"),
    ("CLK_PROFILING_COMMAND_EXEC_TIME", "1"),
    ("CL_COMPLETE", "0"),
    ("CL_RUNNING", "1"),
    ("CL_SUBMITTED", "2"),
    ("CL_QUEUED", "3"),
    ("CLK_SUCCESS", "0"),
    ("CLK_OUT_OF_RESOURCES", "(-5)"),
    ("CLK_INVALID_ARG_SIZE", "(-51)"),
    ("CLK_INVALID_EVENT_WAIT_LIST", "(-57)"),
    ("CLK_EVENT_ALLOCATION_FAILURE", "(-100)"),
    ("CLK_ENQUEUE_FAILURE", "(-101)"),
    ("CLK_INVALID_QUEUE", "(-102)"),
    ("CLK_INVALID_NDRANGE", "(-160)"),
    ("CLK_DEVICE_QUEUE_FULL", "(-161)"),
    ("MAX_WORK_DIM", "3"),
];

/// In the order of the host's `cl_channel_order` values.
#[rustfmt::skip]
const CHANNEL_ORDERS: &[&str] = &[
    "R", "A", "RG", "RA", "RGB", "RGBA", "BGRA", "ARGB", "INTENSITY", "LUMINANCE", "Rx", "RGx", "RGBx",
    "DEPTH", "DEPTH_STENCIL", "sRGB", "sRGBx", "sRGBA", "sBGRA", "ABGR",
];

/// In the order of the host's `cl_channel_type` values.
#[rustfmt::skip]
const CHANNEL_TYPES: &[&str] = &[
    "SNORM_INT8", "SNORM_INT16", "UNORM_INT8", "UNORM_INT16", "UNORM_SHORT_565", "UNORM_SHORT_555", "UNORM_INT_101010",
    "SIGNED_INT8", "SIGNED_INT16", "SIGNED_INT32", "UNSIGNED_INT8", "UNSIGNED_INT16", "UNSIGNED_INT32",
    "HALF_FLOAT", "FLOAT", "UNORM_INT24", "UNORM_INT_101010_2",
];

const CONSTANTS: &[(&str, &str)] = &[
    ("__DAVIT__", "1"),
    ("__OPENCL_VERSION__", "310"),
    ("CL_VERSION_1_0", "100"),
    ("CL_VERSION_1_1", "110"),
    ("CL_VERSION_1_2", "120"),
    ("CL_VERSION_2_0", "200"),
    ("CL_VERSION_3_0", "300"),
    ("CL_VERSION_3_1", "310"),
    ("__ENDIAN_LITTLE__", "1"),
    ("__IMAGE_SUPPORT__", "1"),
    ("__ROUNDING_MODE__", "rte"),
    ("__opencl_c_int64", "1"),
    ("NULL", "((void*)0)"),
    ("__STDC__", "1"),
    ("__STDC_HOSTED__", "0"),
    ("__STDC_VERSION__", "199901L"),
    // The standard lets these be fixed, and a build that depends on the clock could never be cached.
    ("__DATE__", "\"Jan  1 1970\""),
    ("__TIME__", "\"00:00:00\""),
    ("__TIMESTAMP__", "\"Thu Jan  1 00:00:00 1970\""),
    ("__BASE_FILE__", "\"<source>\""),
    ("__LITTLE_ENDIAN__", "1"),
    ("__ORDER_LITTLE_ENDIAN__", "1234"),
    ("__ORDER_BIG_ENDIAN__", "4321"),
    ("__ORDER_PDP_ENDIAN__", "3412"),
    ("__BYTE_ORDER__", "__ORDER_LITTLE_ENDIAN__"),
    ("__CHAR_BIT__", "8"),
    ("__LP64__", "1"),
    ("_LP64", "1"),
    ("__BIGGEST_ALIGNMENT__", "16"),
    ("__WINT_UNSIGNED__", "1"),
    ("CHAR_BIT", "8"),
    ("CHAR_MAX", "SCHAR_MAX"),
    ("CHAR_MIN", "SCHAR_MIN"),
    ("SCHAR_MAX", "127"),
    ("SCHAR_MIN", "(-127-1)"),
    ("UCHAR_MAX", "255"),
    ("SHRT_MAX", "32767"),
    ("SHRT_MIN", "(-32767-1)"),
    ("USHRT_MAX", "65535"),
    ("INT_MAX", "2147483647"),
    ("INT_MIN", "(-2147483647-1)"),
    ("UINT_MAX", "0xffffffff"),
    ("LONG_MAX", "0x7fffffffffffffffL"),
    ("LONG_MIN", "(-0x7fffffffffffffffL-1)"),
    ("ULONG_MAX", "0xffffffffffffffffUL"),
    ("MAXFLOAT", "0x1.fffffep127f"),
    ("HUGE_VALF", "(__builtin_inff())"),
    ("HUGE_VAL", "(__builtin_inf())"),
    ("INFINITY", "(__builtin_inff())"),
    ("NAN", "(__builtin_nanf(\"\"))"),
    ("FP_ILOGB0", "(-2147483647-1)"),
    ("FP_ILOGBNAN", "2147483647"),
    ("HALF_DIG", "3"),
    ("HALF_MANT_DIG", "11"),
    ("HALF_MAX_10_EXP", "+4"),
    ("HALF_MAX_EXP", "+16"),
    ("HALF_MIN_10_EXP", "-4"),
    ("HALF_MIN_EXP", "-13"),
    ("HALF_RADIX", "2"),
    // Semantic analysis knows these three, so that a program can still give such a name to something of its own.
    ("HALF_MAX", "HALF_MAX"),
    ("HALF_MIN", "HALF_MIN"),
    ("HALF_EPSILON", "HALF_EPSILON"),
    ("FLT_DIG", "6"),
    ("FLT_MANT_DIG", "24"),
    ("FLT_MAX_10_EXP", "+38"),
    ("FLT_MAX_EXP", "+128"),
    ("FLT_MIN_10_EXP", "-37"),
    ("FLT_MIN_EXP", "-125"),
    ("FLT_RADIX", "2"),
    ("FLT_MAX", "0x1.fffffep127f"),
    ("FLT_MIN", "0x1.0p-126f"),
    ("FLT_EPSILON", "0x1.0p-23f"),
    ("DBL_DIG", "15"),
    ("DBL_MANT_DIG", "53"),
    ("DBL_MAX_10_EXP", "+308"),
    ("DBL_MAX_EXP", "+1024"),
    ("DBL_MIN_10_EXP", "-307"),
    ("DBL_MIN_EXP", "-1021"),
    ("DBL_RADIX", "2"),
    ("DBL_MAX", "0x1.fffffffffffffp1023"),
    ("DBL_MIN", "0x1.0p-1022"),
    ("DBL_EPSILON", "0x1.0p-52"),
];
