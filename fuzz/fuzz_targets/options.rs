//! The option parser, the directives that options become, and the stored form, which starts with options.

#![no_main]

use davit_frontend::{OptionSet, Options, compile, recompile};

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = Options::parse(text, OptionSet::Link);
    if let Ok(options) = Options::parse(text, OptionSet::Build)
        && let Some(unit) = compile(b"constant int A = 1;", &[], &options).unit
    {
        assert_eq!(recompile(&unit.preprocessed).unit.map(|again| again.language), Some(options.language()));
    }
    recompile(&format!("#davit 1 {text}"));
});
