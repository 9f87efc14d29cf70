//! What a module may declare. The device reports the same lists.

use std::ffi::CStr;

use rspirv::spirv::Capability::{self, *};
use rspirv::spirv::{Op, Word};

use super::reader::{named, string};
use super::{Checked, require};
use crate::{EXTENSIONS, FEATURES};

const fn version(minor: u32) -> crate::Capability {
    crate::Capability { name: "SPIR-V", version: (1, minor, 0) }
}

pub const VERSIONS: &[crate::Capability] =
    &[version(0), version(1), version(2), version(3), version(4), version(5), version(6)];

/// The extension or feature of OpenCL C whose built-ins are needed, if any, and what is then supported.
type Row = (&'static str, &'static [Capability], &'static [&'static CStr]);

const SUPPORT: &[Row] = &[
    ("", &[Addresses, Float16Buffer, Int8, Int16, Int64, Kernel, Linkage, Vector16], &[]),
    ("", &[ExpectAssumeKHR], &[c"SPV_KHR_expect_assume"]),
    ("", &[], &[c"SPV_KHR_linkonce_odr", c"SPV_KHR_no_integer_wrap_decoration", c"SPV_KHR_non_semantic_info"]),
    ("", &[], &[c"SPV_EXT_relaxed_printf_string_address_space"]),
    // Hints, which are ignored.
    ("", &[UniformDecoration], &[c"SPV_KHR_relaxed_extended_instruction"]),
    ("", &[MemoryAccessAliasingINTEL], &[c"SPV_INTEL_memory_access_aliasing"]),
    ("", &[FPFastMathModeINTEL], &[c"SPV_INTEL_fp_fast_math_mode"]),
    ("", &[UnstructuredLoopControlsINTEL], &[c"SPV_INTEL_unstructured_loop_controls"]),
    ("", &[CacheControlsINTEL], &[c"SPV_INTEL_cache_controls"]),
    ("", &[OptNoneEXT], &[c"SPV_EXT_optnone", c"SPV_INTEL_optnone"]),
    ("__opencl_c_images", &[ImageBasic, Image1D, ImageBuffer, LiteralSampler, Sampled1D, SampledBuffer], &[]),
    ("__opencl_c_read_write_images", &[ImageReadWrite], &[]),
    ("__opencl_c_generic_address_space", &[GenericPointer], &[]),
    ("__opencl_c_subgroups", &[Groups, SubgroupDispatch], &[]),
    ("__opencl_c_pipes", &[Pipes], &[]),
    ("__opencl_c_device_enqueue", &[DeviceEnqueue], &[]),
    ("cl_khr_fp16", &[Float16], &[]),
    ("cl_khr_fp64", &[Float64], &[]),
    ("cl_khr_int64_base_atomics", &[Int64Atomics], &[]),
    ("cl_khr_extended_bit_ops", &[BitInstructions], &[c"SPV_KHR_bit_instructions"]),
    (
        "cl_khr_integer_dot_product",
        &[DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked],
        &[c"SPV_KHR_integer_dot_product"],
    ),
    ("cl_khr_subgroup_non_uniform_vote", &[GroupNonUniform, GroupNonUniformVote], &[]),
    ("cl_khr_subgroup_ballot", &[GroupNonUniformBallot], &[]),
    ("cl_khr_subgroup_shuffle", &[GroupNonUniformShuffle], &[]),
    ("cl_khr_subgroup_shuffle_relative", &[GroupNonUniformShuffleRelative], &[]),
    ("cl_khr_subgroup_non_uniform_arithmetic", &[GroupNonUniformArithmetic], &[]),
    ("cl_khr_subgroup_clustered_reduce", &[GroupNonUniformClustered], &[]),
    (
        "__opencl_c_work_group_collective_functions",
        &[GroupUniformArithmeticKHR],
        &[c"SPV_KHR_uniform_group_instructions"],
    ),
    ("cl_khr_kernel_clock", &[ShaderClockKHR], &[c"SPV_KHR_shader_clock"]),
    (
        "cl_intel_subgroups",
        &[SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL],
        &[c"SPV_INTEL_subgroups"],
    ),
    ("cl_khr_subgroup_rotate", &[GroupNonUniformRotateKHR], &[c"SPV_KHR_subgroup_rotate"]),
    (
        "cl_ext_float_atomics",
        &[AtomicFloat32AddEXT, AtomicFloat32MinMaxEXT, AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT],
        &[c"SPV_EXT_shader_atomic_float_add", c"SPV_EXT_shader_atomic_float_min_max"],
    ),
    (
        "__opencl_c_ext_fp16_global_atomic_add",
        &[AtomicFloat16AddEXT, AtomicFloat16MinMaxEXT],
        &[c"SPV_EXT_shader_atomic_float16_add"],
    ),
];

fn rows() -> impl Iterator<Item = &'static Row> {
    let has = |name: &str| name.is_empty() || EXTENSIONS.iter().chain(FEATURES).any(|known| known.name == name);
    SUPPORT.iter().filter(move |row| has(row.0))
}

pub fn capabilities() -> impl Iterator<Item = u32> {
    rows().flat_map(|row| row.1).map(|&capability| capability as u32)
}

pub fn extensions() -> impl Iterator<Item = &'static CStr> {
    rows().flat_map(|row| row.2).copied()
}

pub fn instruction_sets() -> impl Iterator<Item = &'static CStr> {
    [c"OpenCL.std", c"OpenCL.DebugInfo.100"].into_iter()
}

/// Whether an extended instruction set only describes the program.
pub fn is_descriptive(set: &str) -> bool {
    ["OpenCL.DebugInfo.100", "DebugInfo", "SPIRV.debug"].contains(&set) || set.starts_with("NonSemantic.")
}

/// Refuses a declaration of a capability or an extension that is not in the lists.
pub fn check(op: Op, operands: &[Word]) -> Checked<()> {
    match (op, operands) {
        (Op::Capability, &[capability]) => {
            let is_supported = capabilities().any(|known| known == capability);
            require!(is_supported, "the capability {} is not supported", named(Capability::from_u32, capability));
        }
        (Op::Extension, name) => {
            let name = string(name)?.0;
            let is_supported = extensions().any(|known| known.to_bytes() == name.as_bytes());
            require!(is_supported, "the extension '{name}' is not supported");
        }
        _ => {}
    }
    Ok(())
}
