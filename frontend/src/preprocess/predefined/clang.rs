//! The macros with which Clang describes types and atomics, and from which a freestanding `stdint.h` is made.

/// The body of `__NAME__` or of `__NAME`.
pub fn body(name: &str) -> Option<String> {
    let name = name.strip_prefix("__")?;
    let Some(name) = name.strip_suffix("__") else { return atomic(name).map(|value| value.to_string()) };
    if let Some(ty) = name.strip_prefix("SIZEOF_") {
        return bytes_of(ty).map(|bytes| bytes.to_string());
    }
    match name.split_once('_')? {
        (ty @ ("FLT16" | "FLT" | "DBL"), property) => float(ty, property),
        _ => integer(name),
    }
}

fn atomic(name: &str) -> Option<usize> {
    let place = |start: &str, words: &str| words.split(' ').position(|word| name.strip_prefix(start) == Some(word));
    if let Some(ty) = name.strip_prefix("GCC_ATOMIC_").or(name.strip_prefix("CLANG_ATOMIC_")) {
        return match ty.strip_suffix("_LOCK_FREE") {
            Some("BOOL" | "CHAR" | "CHAR16_T" | "CHAR32_T" | "WCHAR_T" | "SHORT" | "INT" | "LONG" | "POINTER") => {
                Some(2)
            }
            _ => matches!(ty, "LLONG_LOCK_FREE" | "TEST_AND_SET_TRUEVAL").then_some(1),
        };
    }
    (place("ATOMIC_", "RELAXED CONSUME ACQUIRE RELEASE ACQ_REL SEQ_CST"))
        .or_else(|| place("OPENCL_MEMORY_SCOPE_", "WORK_ITEM WORK_GROUP DEVICE ALL_SVM_DEVICES SUB_GROUP"))
        .or_else(|| place("MEMORY_SCOPE_", "SYSTEM DEVICE WRKGRP WVFRNT SINGLE"))
        .or_else(|| place("GCC_HAVE_SYNC_COMPARE_AND_SWAP_", "1 2 4 8").map(|_| 1))
}

fn bytes_of(ty: &str) -> Option<u8> {
    Some(match ty {
        "SHORT" => 2,
        "INT" | "FLOAT" | "WCHAR_T" | "WINT_T" => 4,
        "LONG" | "DOUBLE" | "POINTER" | "SIZE_T" | "PTRDIFF_T" => 8,
        "LONG_LONG" | "INT128" => 16,
        _ => return None,
    })
}

fn float(ty: &str, property: &str) -> Option<String> {
    let (column, suffix) = match ty {
        "FLT16" => (0, "h"),
        "FLT" => (1, "f"),
        _ => (2, ""),
    };
    let number = |row: [i32; 3]| row[column];
    let (digits, most) = (number([11, 24, 53]), number([16, 128, 1024]));
    let integer = match property {
        "MAX" => {
            let fraction = (1_u64 << 52) - (1 << (53 - digits));
            return Some(format!("0x1.{fraction:x}p{}{suffix}", most - 1));
        }
        "MIN" => return Some(format!("0x1p{}{suffix}", 2 - most)),
        "DENORM_MIN" => return Some(format!("0x1p{}{suffix}", 3 - most - digits)),
        "EPSILON" => return Some(format!("0x1p{}{suffix}", 1 - digits)),
        "MANT_DIG" => digits,
        "MAX_EXP" => most,
        "MIN_EXP" => 3 - most,
        "DIG" => number([3, 6, 15]),
        "DECIMAL_DIG" => number([5, 9, 17]),
        "MAX_10_EXP" => number([4, 38, 308]),
        "MIN_10_EXP" => number([-4, -37, -307]),
        "HAS_DENORM" | "HAS_INFINITY" | "HAS_QUIET_NAN" => 1,
        "RADIX" if ty == "FLT" => 2,
        _ => return None,
    };
    Some(if integer < 0 { format!("({integer})") } else { integer.to_string() })
}

/// `INT32_TYPE`, `UINT_LEAST8_MAX`, `SIZE_FMTx` and their like.
fn integer(name: &str) -> Option<String> {
    let (ty, property) = name.strip_suffix("_C_SUFFIX").map(|ty| (ty, "C_SUFFIX")).or_else(|| name.rsplit_once('_'))?;
    let (bits, is_signed) = integer_type(ty)?;
    let (words, length, suffix) = match bits {
        8 => (if is_signed { "signed char" } else { "char" }, "hh", ""),
        16 => ("short", "h", ""),
        32 => ("int", "", if is_signed { "" } else { "U" }),
        64 => ("long int", "l", if is_signed { "L" } else { "UL" }),
        _ => ("long long int", "ll", if is_signed { "LL" } else { "ULL" }),
    };
    Some(match property {
        "TYPE" => format!("{}{words}", if is_signed { "" } else { "unsigned " }),
        "MAX" => format!("{}{suffix}", u128::MAX >> (128 - bits + u32::from(is_signed))),
        "WIDTH" => bits.to_string(),
        "C_SUFFIX" => suffix.into(),
        "FMTd" | "FMTi" | "FMTo" | "FMTu" | "FMTx" | "FMTX" => format!("\"{length}{}\"", &property[3..]),
        _ => return None,
    })
}

/// Its bits, and whether it is signed.
fn integer_type(name: &str) -> Option<(u32, bool)> {
    Some(match name {
        "BOOL" => (8, false),
        "SCHAR" => (8, true),
        "SHRT" => (16, true),
        "CHAR16" => (16, false),
        "INT" | "WCHAR" | "SIG_ATOMIC" => (32, true),
        "CHAR32" | "WINT" => (32, false),
        "LONG" | "PTRDIFF" => (64, true),
        "SIZE" | "POINTER" => (64, false),
        "LONG_LONG" | "LLONG" => (128, true),
        _ => {
            let size = name.strip_prefix("UINT").or(name.strip_prefix("INT"))?;
            let bits = match size.strip_prefix("_LEAST").or(size.strip_prefix("_FAST")).unwrap_or(size) {
                "PTR" => 64,
                "MAX" => 128,
                bits @ ("8" | "16" | "32" | "64" | "128") => bits.parse().ok()?,
                _ => return None,
            };
            (bits, name.starts_with('I'))
        }
    })
}
