//! The preprocessor's tests.
