//! What the compiler supports. It defines a macro for each name here, and the device reports the same lists.

/// An extension or an optional feature of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capability {
    pub name: &'static str,
    /// Major, minor and patch.
    pub version: (u32, u32, u32),
}

const fn extension(name: &'static str) -> Capability {
    Capability { name, version: (1, 0, 0) }
}

const fn feature(name: &'static str) -> Capability {
    Capability { name, version: (3, 0, 0) }
}

/// The extensions to the language. Those that only add to the host API are not here.
pub const EXTENSIONS: &[Capability] = &[
    extension("cl_khr_byte_addressable_store"),
    extension("cl_khr_global_int32_base_atomics"),
    extension("cl_khr_global_int32_extended_atomics"),
    extension("cl_khr_local_int32_base_atomics"),
    extension("cl_khr_local_int32_extended_atomics"),
    extension("cl_khr_int64_base_atomics"),
    extension("cl_khr_int64_extended_atomics"),
    extension("cl_khr_3d_image_writes"),
    extension("cl_khr_depth_images"),
    extension("cl_khr_image2d_from_buffer"),
    extension("cl_khr_srgb_image_writes"),
    extension("cl_khr_extended_bit_ops"),
    Capability { name: "cl_khr_integer_dot_product", version: (2, 0, 0) },
    extension("cl_khr_fp16"),
    extension("cl_khr_fp64"),
    extension("cl_ext_float_atomics"),
    extension("cl_khr_subgroup_ballot"),
    extension("cl_khr_subgroup_clustered_reduce"),
    extension("cl_khr_subgroup_extended_types"),
    extension("cl_khr_subgroup_non_uniform_arithmetic"),
    extension("cl_khr_subgroup_non_uniform_vote"),
    extension("cl_khr_subgroup_rotate"),
    extension("cl_khr_subgroup_shuffle"),
    extension("cl_khr_subgroup_shuffle_relative"),
    extension("cl_khr_kernel_clock"),
    extension("cl_intel_required_subgroup_size"),
    extension("cl_intel_subgroups"),
    extension("cl_intel_subgroups_char"),
    Capability { name: "cl_intel_subgroups_short", version: (1, 1, 0) },
    extension("cl_intel_subgroups_long"),
    extension("cl_intel_subgroup_local_block_io"),
    extension("cl_amd_fp64"),
    extension("cl_amd_vec3"),
    extension("cl_amd_printf"),
    extension("cl_amd_popcnt"),
    extension("cl_amd_media_ops"),
    extension("cl_amd_media_ops2"),
];

/// The optional features of OpenCL C 3.0 and later.
pub const FEATURES: &[Capability] = &[
    feature("__opencl_c_3d_image_writes"),
    feature("__opencl_c_atomic_order_acq_rel"),
    feature("__opencl_c_atomic_order_seq_cst"),
    feature("__opencl_c_atomic_scope_device"),
    feature("__opencl_c_atomic_scope_all_devices"),
    feature("__opencl_c_program_scope_global_variables"),
    feature("__opencl_c_generic_address_space"),
    feature("__opencl_c_device_enqueue"),
    feature("__opencl_c_pipes"),
    feature("__opencl_c_fp64"),
    feature("__opencl_c_images"),
    feature("__opencl_c_int64"),
    feature("__opencl_c_ext_fp16_global_atomic_load_store"),
    feature("__opencl_c_ext_fp16_local_atomic_load_store"),
    feature("__opencl_c_ext_fp16_global_atomic_add"),
    feature("__opencl_c_ext_fp16_local_atomic_add"),
    feature("__opencl_c_ext_fp16_global_atomic_min_max"),
    feature("__opencl_c_ext_fp16_local_atomic_min_max"),
    feature("__opencl_c_ext_fp32_global_atomic_add"),
    feature("__opencl_c_ext_fp32_local_atomic_add"),
    feature("__opencl_c_ext_fp32_global_atomic_min_max"),
    feature("__opencl_c_ext_fp32_local_atomic_min_max"),
    feature("__opencl_c_ext_fp64_global_atomic_add"),
    feature("__opencl_c_ext_fp64_local_atomic_add"),
    feature("__opencl_c_ext_fp64_global_atomic_min_max"),
    feature("__opencl_c_ext_fp64_local_atomic_min_max"),
    feature("__opencl_c_integer_dot_product_input_4x8bit"),
    feature("__opencl_c_integer_dot_product_input_4x8bit_packed"),
    feature("__opencl_c_kernel_clock_scope_device"),
    feature("__opencl_c_kernel_clock_scope_work_group"),
    feature("__opencl_c_kernel_clock_scope_sub_group"),
    feature("__opencl_c_read_write_images"),
    feature("__opencl_c_subgroups"),
    feature("__opencl_c_work_group_collective_functions"),
];

/// The versions of OpenCL C that are supported.
pub const LANGUAGE_VERSIONS: &[(u32, u32, u32)] = &[(1, 0, 0), (1, 1, 0), (1, 2, 0), (2, 0, 0), (3, 0, 0), (3, 1, 0)];
