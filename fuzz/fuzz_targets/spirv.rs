//! The SPIR-V front end: a module gives an error, or valid IR that its stored form gives again.

#![no_main]

mod mutate_words;

use davit_frontend::spirv::Il;
use davit_frontend::{Detail, Options, recompile_as};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(il) = Il::parse(bytes) else { return };
    let detail = if bytes.len() % 32 == 0 { Detail::Annotated } else { Detail::Plain };
    let output = il.compile(&Options::default(), detail);
    let Some(unit) = output.unit else {
        assert!(output.log.starts_with("error: ") && !output.log.contains("internal compiler error"), "{}", output.log);
        return;
    };
    davit_ir::verify_module(&unit.module).unwrap();
    let again = recompile_as(&unit.preprocessed, detail);
    assert_eq!(again.unit.expect(&again.log).module.to_string(), unit.module.to_string());
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    if seed % 8 == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    let mutant = mutate_words::mutate(&data[..size], &mut fastrand::Rng::with_seed(seed.into()));
    let length = mutant.len().min(max_size);
    data[..length].copy_from_slice(&mutant[..length]);
    length
});
