//! What a launch takes: arguments and a range.

use bytemuck::Pod;

/// A kernel argument. [`args!`](crate::args) makes most of them from plain Rust values.
#[derive(Debug)]
pub enum Arg<'a> {
    /// A buffer with these contents, from `&[T]`, `&[T; N]` or `&Vec<T>`.
    In(&'a [u8]),
    /// A buffer that is read back after the launch, from the same with `&mut`.
    InOut(&'a mut [u8]),
    /// A scalar, a vector from `[T; N]`, a struct, or the handle of an image or sampler.
    Value(Vec<u8>),
    /// So many bytes of local memory.
    Local(usize),
}

/// A list of [`Arg`]s.
#[macro_export]
macro_rules! args {
    ($($arg:expr),* $(,)?) => { &mut [$($crate::Arg::from($arg)),*] };
}

impl Arg<'_> {
    /// An image, sampler or buffer that the test made itself, as its `get()` gives it.
    pub fn handle(handle: *mut std::ffi::c_void) -> Self {
        (handle as u64).into()
    }
}

macro_rules! from_buffers {
    ($([$($generics:tt)*] $buffer:ty),+) => {$(
        impl<'a, T: Pod, $($generics)*> From<&'a $buffer> for Arg<'a> {
            fn from(items: &'a $buffer) -> Self {
                Self::In(bytemuck::cast_slice(&items[..]))
            }
        }

        impl<'a, T: Pod, $($generics)*> From<&'a mut $buffer> for Arg<'a> {
            fn from(items: &'a mut $buffer) -> Self {
                Self::InOut(bytemuck::cast_slice_mut(&mut items[..]))
            }
        }
    )+};
}

from_buffers!([] [T], [] Vec<T>, [const N: usize] [T; N]);

macro_rules! from_scalars {
    ($($scalar:ty),+) => {$(
        impl From<$scalar> for Arg<'_> {
            fn from(value: $scalar) -> Self {
                [value].into()
            }
        }
    )+};
}

from_scalars!(i8, u8, i16, u16, i32, u32, i64, u64, f32, f64);

impl<T: Pod, const N: usize> From<[T; N]> for Arg<'_> {
    fn from(lanes: [T; N]) -> Self {
        Self::Value(bytemuck::bytes_of(&lanes).into())
    }
}

/// An NDRange, made from a global size: `64`, or `[8, 8]`.
#[derive(Clone, Debug)]
pub struct Range {
    pub(crate) global: Vec<usize>,
    pub(crate) local: Option<Vec<usize>>,
    pub(crate) offset: Option<Vec<usize>>,
}

impl Range {
    pub fn new(global: impl Into<Self>) -> Self {
        global.into()
    }

    pub fn local(self, local: impl Into<Self>) -> Self {
        Self { local: Some(self.matching(local.into())), ..self }
    }

    pub fn offset(self, offset: impl Into<Self>) -> Self {
        Self { offset: Some(self.matching(offset.into())), ..self }
    }

    fn matching(&self, other: Self) -> Vec<usize> {
        assert_eq!(other.global.len(), self.global.len(), "the numbers of dimensions differ");
        other.global
    }
}

impl From<&[usize]> for Range {
    fn from(global: &[usize]) -> Self {
        Self { global: global.into(), local: None, offset: None }
    }
}

impl<const N: usize> From<[usize; N]> for Range {
    fn from(global: [usize; N]) -> Self {
        global[..].into()
    }
}

impl From<usize> for Range {
    fn from(global: usize) -> Self {
        [global].into()
    }
}
