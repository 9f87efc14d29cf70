//! The preprocessor and the log. Form feeds divide the input into a source and the headers `a` and `b/c`.

#![no_main]

use davit_frontend::{Header, Options, compile};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.split(|&byte| byte == b'\x0c');
    // Preprocessing goes on after an error, but the parser does not start.
    let source = [b"#error\n", parts.next().unwrap_or_default()].concat();
    let headers: Vec<_> = ["a", "b/c"].into_iter().zip(parts).map(|(name, source)| Header { name, source }).collect();
    let output = compile(&source, &headers, &Options::default());
    assert!(output.unit.is_none() && !output.log.contains('\0'));
});
