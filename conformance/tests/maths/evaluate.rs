//! Evaluates an expression on the driver.

use davit_conformance::{Program, args};

/// `name` is that of a floating-point type.
pub fn evaluate([name, options, expression]: [&str; 3], inputs: &[[f64; 3]]) -> Vec<f64> {
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef {name} T;
        typedef {name}3 T3;
        kernel void k(global double *results, global const double *inputs, global const int *integers) {{
            size_t id = get_global_id(0);
            T x = inputs[3 * id], y = inputs[3 * id + 1], z = inputs[3 * id + 2], out;
            T3 outs;
            int n = integers[id], count;
            results[id] = ({expression});
        }}"
    );
    let integers: Vec<_> = inputs.iter().map(|&[_, y, _]| y as i32).collect();
    let mut results = vec![0.0; inputs.len()];
    Program::with_options(&source, options).run("k", inputs.len(), args![&mut results, inputs, &integers]);
    results
}
