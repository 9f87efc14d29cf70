//! Why a launch fails.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Compile(#[from] davit_compile::Error),
    #[error("there is not enough memory for the kernel")]
    OutOfMemory,
    #[error("the system refuses executable memory: {0}")]
    NotExecutable(String),
    #[error("the launch has too many work-groups")]
    TooManyGroups,
    #[error(transparent)]
    Faults(#[from] davit_check::Faults),
}
