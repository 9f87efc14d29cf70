//! The runtime's part in checked mode, apart from launching.

mod order;
mod reports;

pub(crate) use order::{Orders, Standing, Watched};
pub(crate) use reports::{deliver, suppressions};
