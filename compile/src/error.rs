//! Why a kernel has no code.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the kernel is too large: {0}")]
    TooLarge(String),
    #[error(
        "the kernel '{kernel}' requires sub-groups of {size}, but its work-items cannot run in step, so the only size \
        is 1: it has a jump into a loop, an endless loop, a very large switch, or a loop that may wait on memory"
    )]
    SubGroupSize { kernel: String, size: u16 },
    #[error("internal compiler error: {0}")]
    Internal(String),
}
