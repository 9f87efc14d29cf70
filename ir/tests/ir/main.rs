//! Tests of the IR's tools.

mod dominators;
