//! What the device reports.

use davit_execute::{MAX_GROUP_SIZE, MAX_VARIABLE_BYTES};
use davit_frontend::{Capability, EXTENSIONS, FEATURES, LANGUAGE_VERSIONS, spirv};
use davit_system::{cpu, os};
use std::sync::LazyLock;

use opencl_sys::*;

use super::{Device, limits};
use crate::environment::environment;
use crate::work::scheduler;
use crate::{Error, Info, Result, budget, command_buffer, platform, queue};

/// The extensions that the compiler knows nothing of.
const API_EXTENSIONS: &[Capability] = &[
    platform::ICD,
    Capability { name: "cl_khr_command_buffer", version: (0, 9, 8) },
    Capability { name: "cl_khr_command_buffer_mutable_dispatch", version: (0, 9, 5) },
    Capability { name: "cl_khr_device_uuid", version: (1, 0, 0) },
    Capability { name: "cl_khr_expect_assume", version: (1, 0, 0) },
    Capability { name: "cl_khr_il_program", version: (1, 0, 0) },
    Capability { name: "cl_khr_spirv_linkonce_odr", version: (1, 0, 0) },
    Capability { name: "cl_khr_spirv_no_integer_wrap_decoration", version: (1, 0, 0) },
    Capability { name: "cl_khr_spirv_queries", version: (1, 0, 0) },
    Capability { name: "cl_khr_suggested_local_work_size", version: (1, 0, 0) },
    Capability { name: "cl_ext_buffer_device_address", version: (1, 0, 2) },
    Capability { name: "cl_ext_device_fission", version: (1, 0, 0) },
    Capability { name: "cl_intel_spirv_subgroups", version: (1, 0, 0) },
    Capability { name: "cl_intel_unified_shared_memory", version: (1, 2, 0) },
];

const FLOAT_CONFIG: u64 = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
const SHARED_MEMORY: u64 = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
    | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
    | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
    | CL_DEVICE_SVM_ATOMICS;
/// Access and atomic access, each also while others have theirs.
const UNIFIED_MEMORY: u64 = 0b1111;
/// The device, the work-group and the sub-group.
const CLOCK_SCOPES: u64 = 0b111;
const DIRECTED_ROUNDING: u64 = CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;
const ATOMICS: u64 = CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

// The queries of `cl_ext_float_atomics`. The one for `double` is between them.
const SINGLE_FP_ATOMIC_CAPABILITIES: u32 = 0x4231;
const HALF_FP_ATOMIC_CAPABILITIES: u32 = 0x4233;
/// Load and store, add, and minimum and maximum: in global memory, and then in local memory.
const FLOAT_ATOMICS: u64 = 0b111 | 0b111 << 16;

impl Device {
    pub fn info(&self, name: u32) -> Result<Info> {
        let answer = self.identity(name).or_else(|| self.partitioning(name));
        let answer = answer.or_else(|| execution(name)).or_else(|| arithmetic(name)).or_else(|| memory(self, name));
        let answer = answer.or_else(|| intermediate_language(name)).or_else(|| enqueuing(name));
        answer.or_else(|| absent_feature(name)).ok_or_else(|| Error::unknown_query(name))
    }

    fn identity(&self, name: u32) -> Option<Info> {
        let extensions = API_EXTENSIONS.iter().chain(EXTENSIONS);
        Some(match name {
            CL_DEVICE_TYPE => environment().device_type.into(),
            CL_DEVICE_NAME => self.name().as_str().into(),
            CL_DEVICE_VENDOR => platform::NAME.into(),
            CL_DEVICE_VENDOR_ID => cpu::vendor_id().into(),
            CL_DEVICE_PLATFORM => platform::handle().into(),
            CL_DEVICE_PROFILE => platform::PROFILE.into(),
            CL_DEVICE_VERSION => platform::VERSION.into(),
            CL_DEVICE_NUMERIC_VERSION => Info::version(platform::NUMERIC_VERSION),
            CL_DRIVER_VERSION => env!("CARGO_PKG_VERSION").into(),
            CL_DEVICE_UUID => Info::uuid(&self.name()),
            CL_DRIVER_UUID => Info::uuid(platform::VERSION),
            // Only Windows has these.
            CL_DEVICE_LUID_VALID => false.into(),
            CL_DEVICE_LUID => 0u64.into(),
            CL_DEVICE_NODE_MASK => 0u32.into(),
            // The query must be answered in this form. A date of zero says that none was passed.
            CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00".into(),
            CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => true.into(),
            CL_DEVICE_EXTENSIONS => Info::names(extensions),
            CL_DEVICE_EXTENSIONS_WITH_VERSION => Info::list(extensions),
            CL_DEVICE_OPENCL_C_VERSION => "OpenCL C 2.0 Davit".into(),
            CL_DEVICE_OPENCL_C_FEATURES => Info::list(FEATURES),
            CL_DEVICE_OPENCL_C_ALL_VERSIONS => Info::list(
                LANGUAGE_VERSIONS.iter().map(|&version| Info::from(&Capability { name: "OpenCL C", version })),
            ),
            _ => return None,
        })
    }
}

fn intermediate_language(name: u32) -> Option<Info> {
    let address = |name: &std::ffi::CStr| name.as_ptr() as usize;
    let spelling = |it: &Capability| format!("{}_{}.{}", it.name, it.version.0, it.version.1);
    Some(match name {
        CL_DEVICE_IL_VERSION => spirv::VERSIONS.iter().map(spelling).collect::<Vec<_>>().join(" ").as_str().into(),
        CL_DEVICE_ILS_WITH_VERSION => Info::list(spirv::VERSIONS),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => Info::list(spirv::instruction_sets().map(address)),
        CL_DEVICE_SPIRV_EXTENSIONS => Info::list(spirv::extensions().map(address)),
        CL_DEVICE_SPIRV_CAPABILITIES => Info::list(spirv::capabilities()),
        _ => return None,
    })
}

fn execution(name: u32) -> Option<Info> {
    Some(match name {
        CL_DEVICE_MAX_CLOCK_FREQUENCY => megahertz().into(),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => 3u32.into(),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            MAX_VARIABLE_BYTES.into()
        }
        CL_DEVICE_MAX_WORK_GROUP_SIZE => MAX_GROUP_SIZE.into(),
        // A kernel that cannot be vectorised has a sub-group for each work-item.
        CL_DEVICE_MAX_NUM_SUB_GROUPS => (MAX_GROUP_SIZE as u32).into(),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => CL_TRUE.into(),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => Info::list([1usize, 2, 4, 8, 16, 32]),
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR => CLOCK_SCOPES.into(),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Info::list([MAX_GROUP_SIZE; 3]),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            (environment().settings.options.target.vector_bytes as usize).into()
        }
        CL_DEVICE_MAX_PARAMETER_SIZE => limits::PARAMETER_BYTES.into(),
        CL_DEVICE_MAX_CONSTANT_ARGS | CL_DEVICE_MAX_SAMPLERS => 64u32.into(),
        CL_DEVICE_MAX_READ_IMAGE_ARGS | CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            128u32.into()
        }
        CL_DEVICE_PRINTF_BUFFER_SIZE => limits::PRINTF_BYTES.into(),
        CL_DEVICE_EXECUTION_CAPABILITIES => (CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL).into(),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => queue::SUPPORTED_PROPERTIES.into(),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => (os::clock_resolution() as usize).into(),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => true.into(),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => true.into(),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => ATOMICS.into(),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => (ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM).into(),
        SINGLE_FP_ATOMIC_CAPABILITIES..=HALF_FP_ATOMIC_CAPABILITIES => FLOAT_ATOMICS.into(),
        _ => return None,
    })
}

#[expect(non_upper_case_globals, reason = "the specification names the queries")]
fn arithmetic(name: u32) -> Option<Info> {
    let target = environment().settings.options.target;
    let lanes = |bytes: u32| (target.vector_bytes / bytes).min(16).into();
    let fused = if target.has_fma() { CL_FP_FMA } else { 0 };
    Some(match name {
        CL_DEVICE_SINGLE_FP_CONFIG => {
            (FLOAT_CONFIG | DIRECTED_ROUNDING | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT | fused).into()
        }
        CL_DEVICE_HALF_FP_CONFIG | CL_DEVICE_DOUBLE_FP_CONFIG => (FLOAT_CONFIG | DIRECTED_ROUNDING | CL_FP_FMA).into(),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => 16u32.into(),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => lanes(2),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_INT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => lanes(4),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => lanes(8),
        // Work-items fill the lanes, so scalar source is best.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF => 1u32.into(),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => {
            (CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED).into()
        }
        // No form is faster than the same arithmetic written out.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => Info::list([false; 6]),
        _ => return None,
    })
}

fn memory(device: &Device, name: u32) -> Option<Info> {
    Some(match name {
        CL_DEVICE_ADDRESS_BITS => usize::BITS.into(),
        CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_HOST_UNIFIED_MEMORY | CL_DEVICE_IMAGE_SUPPORT => true.into(),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => false.into(),
        CL_DEVICE_SVM_CAPABILITIES => SHARED_MEMORY.into(),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => UNIFIED_MEMORY.into(),
        CL_DEVICE_GLOBAL_MEM_SIZE => budget::device_memory().into(),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => limits::allocation_bytes().into(),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => limits::allocation_bytes().min(4 << 20).into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => CL_READ_WRITE_CACHE.into(),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => scheduler().layout().line_bytes().unwrap_or(64).into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => device.cache_bytes().into(),
        CL_DEVICE_LOCAL_MEM_TYPE => CL_GLOBAL.into(),
        CL_DEVICE_LOCAL_MEM_SIZE => limits::LOCAL_BYTES.into(),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => (limits::BUFFER_ALIGNMENT as u32 * 8).into(),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => (limits::BUFFER_ALIGNMENT as u32).into(),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => limits::IMAGE_2D_EXTENT.into(),
        CL_DEVICE_IMAGE3D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH => limits::IMAGE_3D_EXTENT.into(),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => 1u32.into(),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => limits::IMAGE_LAYERS.into(),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => limits::IMAGE_BUFFER_PIXELS.into(),
        _ => return None,
    })
}

/// Pipes, on-device queues and command buffers.
fn enqueuing(name: u32) -> Option<Info> {
    Some(match name {
        CL_DEVICE_PIPE_SUPPORT => true.into(),
        CL_DEVICE_MAX_PIPE_ARGS => 128u32.into(),
        // Neither has a limit, but programs size their work by the answer.
        CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS | CL_DEVICE_MAX_ON_DEVICE_QUEUES => 16u32.into(),
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => limits::PACKET_BYTES.into(),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            (CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT).into()
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES | CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => {
            queue::SUPPORTED_PROPERTIES.into()
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => (limits::PREFERRED_DEVICE_QUEUE_BYTES as u32).into(),
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => (limits::DEVICE_QUEUE_BYTES as u32).into(),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => (limits::DEVICE_EVENTS as u32).into(),
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => command_buffer::CAPABILITIES.into(),
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => 0u64.into(),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => command_buffer::MUTABLE_FIELDS.into(),
        _ => return None,
    })
}

/// Optional features that the device lacks answer with nothing, in their query's type.
fn absent_feature(name: u32) -> Option<Info> {
    Some(match name {
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => 0u32.into(),
        CL_DEVICE_BUILT_IN_KERNELS => "".into(),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Info::default(),
        _ => return None,
    })
}

fn megahertz() -> u32 {
    static MEGAHERTZ: LazyLock<Option<u32>> = LazyLock::new(os::megahertz);
    // Programs divide by this, so an unknown speed is not zero.
    MEGAHERTZ.unwrap_or(1000)
}
