/*!
[config]
name: variable-points-to-undefined-name
build_options: -cl-std=CL2.0

[test]
name: values
kernel_name: run
dimensions: 1
global_size: 1 0 0
arg_out: 0 buffer int[1] 4
!*/

/* A name need not be defined if no kernel reaches it, even when a variable holds its address. */

extern global int absent[];
global int *unused = absent + 1;
int used = 3;

int helper(void) { return *unused; }

kernel void run(global int *out) { *out = ++used; }
