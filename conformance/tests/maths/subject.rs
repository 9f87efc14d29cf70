//! The driver whose results are checked: this process's, or that of the command in `CONFORMANCE_EVALUATOR`.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use crate::evaluate::evaluate;
use crate::inputs::Input;

pub struct Subject(Option<Child>);

impl Subject {
    pub fn new() -> Self {
        let start = |text| Command::new("sh").arg("-c").arg(text).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        Self(std::env::var_os("CONFORMANCE_EVALUATOR").map(|text| start(text).unwrap()))
    }

    /// The request is a type, options and an expression.
    pub fn evaluate(&mut self, request: [&str; 3], inputs: &[Input]) -> Vec<f64> {
        let Some(Child { stdin: Some(to), stdout: Some(from), .. }) = &mut self.0 else {
            return evaluate(request, inputs);
        };
        writeln!(to, "{}\t{}", inputs.len(), request.join("\t").replace('\n', " ")).unwrap();
        to.write_all(bytemuck::cast_slice(inputs)).unwrap();
        let mut results = vec![0.0; inputs.len()];
        from.read_exact(bytemuck::cast_slice_mut(&mut results)).unwrap();
        results
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        self.0.take().map(|mut evaluator| evaluator.wait());
    }
}
