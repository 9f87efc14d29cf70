//! The answer to a `clGet*Info` query, laid out as C expects.

use std::sync::Arc;

use davit_frontend::Capability;
use opencl_sys::CL_NAME_VERSION_MAX_NAME_SIZE;

use crate::Object;

#[derive(Default)]
pub struct Info(Vec<u8>);

impl Info {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self(items.into_iter().flat_map(|item| item.into().0).collect())
    }

    pub(crate) fn raw(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }

    pub(crate) fn text(bytes: &[u8]) -> Self {
        Self([bytes, &[0]].concat())
    }

    /// The names alone, with spaces between.
    pub(crate) fn names<'a>(capabilities: impl IntoIterator<Item = &'a Capability>) -> Self {
        Self::text(capabilities.into_iter().map(|each| each.name).collect::<Vec<_>>().join(" ").as_bytes())
    }

    /// A UUID of version 8, which depends only on `name`.
    pub(crate) fn uuid(name: &str) -> Self {
        let mut bytes = xxhash_rust::xxh3::xxh3_128(name.as_bytes()).to_be_bytes();
        (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x80, bytes[8] & 0x3f | 0x80);
        Self(bytes.into())
    }

    /// A `cl_version`.
    pub(crate) fn version((major, minor, patch): (u32, u32, u32)) -> Self {
        (major << 22 | minor << 12 | patch).into()
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl From<$type> for Info {
            fn from(number: $type) -> Self {
                Self(number.to_ne_bytes().into())
            }
        }
    )*};
}
numbers!(i32, u32, u64, usize);

impl From<bool> for Info {
    fn from(truth: bool) -> Self {
        u32::from(truth).into()
    }
}

impl From<&str> for Info {
    fn from(text: &str) -> Self {
        Self::text(text.as_bytes())
    }
}

/// A handle.
impl<T: Object> From<&Arc<T>> for Info {
    fn from(object: &Arc<T>) -> Self {
        Some(object).into()
    }
}

impl<T: Object> From<Option<&Arc<T>>> for Info {
    fn from(object: Option<&Arc<T>>) -> Self {
        object.map_or(0, |object| Arc::as_ptr(object) as usize).into()
    }
}

/// A `cl_name_version`.
impl From<&Capability> for Info {
    fn from(capability: &Capability) -> Self {
        let mut bytes = Self::version(capability.version).0;
        bytes.extend(capability.name.bytes());
        bytes.resize(size_of::<u32>() + CL_NAME_VERSION_MAX_NAME_SIZE, 0);
        Self(bytes)
    }
}
