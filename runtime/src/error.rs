//! Failures: the specification's code, and a sentence that says why.

use std::io::Write;
use std::sync::Arc;

use opencl_sys::{CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES};

use crate::Context;
use crate::environment::environment;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Error {
    code: i32,
    reason: String,
}

/// An [`Error`], from a code and a format.
#[macro_export]
macro_rules! error {
    ($code:expr, $($reason:tt)+) => { $crate::Error::new($code, format_args!($($reason)+)) };
}

/// Returns an [`Error`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $code:expr, $($reason:tt)+) => {
        if !$condition {
            return Err($crate::Error::new($code, format_args!($($reason)+)));
        }
    };
}

impl Error {
    #[cold]
    pub fn new(code: i32, reason: std::fmt::Arguments) -> Self {
        Self { code, reason: reason.to_string() }
    }

    pub fn code(&self) -> i32 {
        self.code
    }

    /// Runs `work`, and turns its panic into an error.
    pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            let reason = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(error!(CL_OUT_OF_HOST_MEMORY, "internal error: {}", reason.unwrap_or("no reason given")))
        })
    }

    pub(crate) fn unknown_query(name: u32) -> Self {
        error!(opencl_sys::CL_INVALID_VALUE, "param_name {name:#x} is not a query for this object")
    }
}

impl From<davit_execute::Error> for Error {
    fn from(error: davit_execute::Error) -> Self {
        error!(CL_OUT_OF_RESOURCES, "{error}")
    }
}

/// Explains why `action` failed, to `DAVIT_LOG` and to the context's callback.
#[cold]
pub fn report(action: &str, error: &Error, context: Option<&Arc<Context>>) {
    let text = format!("{action} failed with {}: {error}", error.code);
    if environment().log {
        // A closed standard error is no reason to fail differently.
        let _ = std::io::stderr().write_all(format!("davit: {text}\n").as_bytes());
    }
    if let Some(context) = context {
        context.notify(&text);
    }
}
