//! Tests of the IR's tools.

mod dominators;
mod interpret;
mod link;
mod text;
mod verify;

use davit_ir::{Module, verify_module};

fn module(text: &str) -> Module {
    let module = text.parse().unwrap();
    verify_module(&module).unwrap();
    module
}
