//! A compiled program: functions, data, and what the host needs to know about its kernels.

use cranelift_entity::PrimaryMap;

use crate::debug::DebugInfo;
use crate::{FileId, Function, FunctionId, GlobalId, Linkage, Space};

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: PrimaryMap<FunctionId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub kernels: Vec<Kernel>,
    /// The names of the source files that positions refer to.
    pub files: PrimaryMap<FileId, String>,
    /// Whether floating-point sums and products may be taken in any order.
    pub may_reassociate: bool,
    pub debug: DebugInfo,
}

/// Memory outside any function: `Constant` data, a `Global` variable that all the program's kernels share, or a `Local`
/// variable, of which each work-group has its own.
#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub linkage: Linkage,
    pub space: Space,
    pub bytes: u64,
    /// A power of two.
    pub align: u32,
    /// Its first bytes, before any kernel runs. The rest are zero. A `Local` variable with none starts undefined, and one
    /// with zeros starts as zeros in each work-group, which [`crate::link`] sees to.
    pub data: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// The eight bytes at `offset` hold the address of `target`, plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub target: GlobalId,
    pub addend: i64,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    /// It has one parameter for each of `params`, and no result.
    pub function: FunctionId,
    pub params: Vec<Param>,
    pub required_group_size: Option<[u64; 3]>,
    /// Whether a result too small to be normal may become zero.
    pub flushes_denormals: bool,
    /// Whether the local size need not divide the global size.
    pub allows_partial_groups: bool,
    /// The text of `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    /// The text of `CL_KERNEL_ARG_TYPE_NAME`.
    pub type_name: String,
    pub kind: ParamKind,
    /// The three qualifiers as `CL_KERNEL_ARG_TYPE_QUALIFIER` reports them.
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    pub object: Option<ParamObject>,
}

/// What the host must give for a parameter that code takes for a global pointer or a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamObject {
    Pipe(ImageAccess),
    Queue,
}

impl Param {
    pub fn unnamed(kind: ParamKind) -> Self {
        let (name, type_name) = Default::default();
        Self { name, type_name, kind, is_const: false, is_volatile: false, is_restrict: false, object: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    /// A scalar or vector, passed as itself. The host gives `bytes`, which for three lanes is the size of four.
    Value { bytes: u32 },
    /// A struct or union, passed as a pointer to bytes that the kernel must not change.
    Aggregate { bytes: u32, align: u32 },
    /// A pointer to `Global`, `Constant` or `Local` memory.
    Pointer(Space),
    /// A pointer to an [`crate::abi::Image`], which is read as `Constant` memory.
    Image(ImageKind, ImageAccess),
    /// An `i32` of the bits in [`crate::abi::sampler`].
    Sampler,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    Image1d,
    Image1dBuffer,
    Image1dArray,
    Image2d,
    Image2dArray,
    Image3d,
    Image2dDepth,
    Image2dArrayDepth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageAccess {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}
