//! Execution modes that demand a size or a number of sub-groups.

use davit_conformance::opencl3::error_codes::{CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES};
use davit_conformance::opencl3::kernel::{CL_KERNEL_COMPILE_NUM_SUB_GROUPS, Kernel, get_kernel_sub_group_info};
use davit_conformance::{Program, Range, args, context};

use super::Assembly;

const ASK: &str = "%a = OpLoad %int %size %b = OpLoad %int %count
    %second = OpPtrAccessChain %buffer %out %c1
    %x = OpAtomicUMax %int %out %c1 %c0 %a %y = OpAtomicUMax %int %second %c1 %c0 %b";

/// After `start`, the kernel reports the largest size and number of sub-groups that a work-item sees.
fn build(modes: &str, start: &str, options: &str) -> Result<Program, String> {
    let assembly = Assembly {
        capabilities: "OpCapability SubgroupDispatch",
        decorations: &format!(
            "{modes} OpDecorate %size BuiltIn SubgroupMaxSize OpDecorate %count BuiltIn NumSubgroups"
        ),
        declarations: "%input = OpTypePointer Input %int %size = OpVariable %input Input
            %count = OpVariable %input Input",
        body: &format!("{start} {ASK}"),
        ..Assembly::default()
    };
    Program::from_il(&assembly.module(), options)
}

fn seen(program: &Program, range: impl Into<Range>) -> Result<[i32; 2], i32> {
    let mut out = [0; 2];
    program.try_run("k", range, args![&mut out]).map(|()| out).map_err(|error| error.0)
}

#[test]
fn a_required_size_is_given_or_refused() {
    let mode = |size| format!("OpExecutionMode %k SubgroupSize {size}");
    for size in [1, 2, 8, 16] {
        assert_eq!(seen(&build(&mode(size), "", "").unwrap(), Range::new(32).local(16)), Ok([size, 16 / size]));
    }
    for size in [0, 3, 64, 65544] {
        assert!(build(&mode(size), "", "").unwrap_err().contains(&format!("requires sub-groups of {size}")));
    }
    let spin = "OpBranch %wait %wait = OpLabel %flag = OpAtomicLoad %int %out %c1 %c0
        %is_held = OpSLessThan %bool %flag %c0 OpBranchConditional %is_held %wait %free %free = OpLabel";
    assert_eq!(seen(&build(&mode(8), spin, "").unwrap(), 32), Err(CL_OUT_OF_RESOURCES));
    assert_eq!(seen(&build(&mode(1), spin, "").unwrap(), Range::new(32).local(4)), Ok([1, 4]));
}

#[test]
fn a_required_count_decides_the_local_size() {
    for mode in ["OpExecutionMode %k SubgroupsPerWorkgroup 3", "OpExecutionModeId %k SubgroupsPerWorkgroupId %c3"] {
        let program = build(&format!("OpExecutionMode %k SubgroupSize 8 {mode}"), "", "").unwrap();
        let (kernel, device) = (Kernel::create(&program.0, "k").unwrap(), context().default_device());
        let count =
            get_kernel_sub_group_info(kernel.get(), device, CL_KERNEL_COMPILE_NUM_SUB_GROUPS, 0, std::ptr::null_mut());
        assert_eq!(usize::from(count.unwrap()), 3);
        let refused = Err(CL_INVALID_WORK_GROUP_SIZE);
        let found = [16, 17, 24, 25].map(|local| seen(&program, Range::new(100).local(local)));
        assert_eq!(found, [refused, Ok([8, 3]), Ok([8, 3]), refused]);
        assert_eq!(seen(&program, 1000), Ok([8, 3]));
    }
}

#[test]
fn groups_of_one_size_have_the_required_count_if_any_shape_does() {
    let program = build("OpExecutionMode %k SubgroupsPerWorkgroup 3", "", "-cl-uniform-work-group-size").unwrap();
    assert_eq!(seen(&program, 100), Ok([8, 3]));
    assert_eq!(seen(&program, [14, 6]), Ok([8, 3]));
    assert_eq!(seen(&program, 64), Err(CL_INVALID_WORK_GROUP_SIZE));
    assert!(build("OpExecutionMode %k SubgroupsPerWorkgroup 0", "", "").unwrap_err().contains("out of range"));
}
