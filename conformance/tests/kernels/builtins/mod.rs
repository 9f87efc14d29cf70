//! The built-in functions other than maths, against oracles written from the specification.

mod amd;
mod blocks;
mod clang;
mod convert;
mod float;
mod image_views;
pub mod images;
mod integer;
mod lanes;
mod memory;
mod printf;
