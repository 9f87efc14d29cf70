//! Evaluates expressions for maths tests that run elsewhere, so that an emulated system needs no MPFR.
//!
//! A request is a line with a count, a type, options and an expression, with tabs between, and then the inputs' bytes.

mod evaluate;

use std::io::{BufRead, Read, Write, stdin, stdout};

fn main() -> std::io::Result<()> {
    let (mut requests, mut line) = (stdin().lock(), String::new());
    while requests.read_line(&mut line)? > 0 {
        let [count, name, options, expression] =
            Vec::from_iter(line.trim_end().split('\t')).try_into().expect("four fields");
        let mut inputs = vec![[0.0; 3]; count.parse().expect("a count")];
        requests.read_exact(bytemuck::cast_slice_mut(&mut inputs))?;
        stdout().write_all(bytemuck::cast_slice(&evaluate::evaluate([name, options, expression], &inputs)))?;
        stdout().flush()?;
        line.clear();
    }
    Ok(())
}
