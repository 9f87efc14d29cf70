//! The whole front end: a source gives an error, or valid IR that its stored form gives again.

#![no_main]

use davit_frontend::{Options, compile, recompile};

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let output = compile(source, &[], &Options::default());
    let Some(unit) = output.unit else {
        return assert!(output.log.contains("error: ") && !output.log.contains("<library>"), "{}", output.log);
    };
    if let Err(error) = davit_ir::verify_module(&unit.module) {
        panic!("{error}");
    }
    let again = recompile(&unit.preprocessed);
    assert_eq!(again.unit.expect(&again.log).module.to_string(), unit.module.to_string());
});
