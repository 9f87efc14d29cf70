//! The host API for modules.

use std::ffi::CStr;

use davit_conformance::opencl3::device::Device;
use davit_conformance::opencl3::error_codes::*;
use davit_conformance::opencl3::kernel::*;
use davit_conformance::opencl3::program::{self as raw, CL_PROGRAM_IL};
use davit_conformance::{Program, context};

use super::compiled::module;
use super::{Assembly, results};

fn unbuilt(module: &[u8]) -> Program {
    Program(raw::Program::create_from_il(context(), module).unwrap())
}

fn specialise(program: &Program, id: u32, value: &[u8]) -> Result<(), i32> {
    // SAFETY: the size is the value's.
    unsafe { program.0.set_specialization_constant(id, value.len(), value.as_ptr().cast()) }.map_err(|error| error.0)
}

fn reloaded(program: raw::cl_program) -> Program {
    let binary = Vec::<Vec<u8>>::from(raw::get_program_info(program, raw::CL_PROGRAM_BINARIES).unwrap()).remove(0);
    // SAFETY: the devices are the context's.
    Program(unsafe { raw::Program::create_from_binary(context(), context().devices(), &[&binary]) }.unwrap())
}

#[test]
fn specialisation_constants_reach_expressions_types_and_binaries() {
    let assembly = Assembly {
        decorations: "OpDecorate %count SpecId 7 OpDecorate %wide SpecId 8 OpDecorate %flag SpecId 9",
        declarations: "%count = OpSpecConstant %int 5 %wide = OpSpecConstant %long 0 %flag = OpSpecConstantTrue %bool
            %length = OpSpecConstantOp %int IMul %count %c3 %array = OpTypeArray %int %length
            %pointer = OpTypePointer Function %array %chosen = OpSpecConstantOp %int Select %flag %c1 %c2
            %halves = OpTypeVector %int 2",
        body: "%variable = OpVariable %pointer Function %size = OpSizeOf %int %variable
            %both = OpBitcast %halves %wide %high = OpCompositeExtract %int %both 1",
        results: "%size %high %chosen",
        ..Assembly::default()
    };
    let module = assembly.module();
    let program = unbuilt(&module).built("").unwrap();
    assert_eq!(results(&program), [60, 0, 1]);

    specialise(&program, 7, &2_u32.to_le_bytes()).unwrap();
    specialise(&program, 8, &(9_u64 << 32).to_le_bytes()).unwrap();
    specialise(&program, 9, &[0]).unwrap();
    assert_eq!(specialise(&program, 6, &[0; 4]), Err(CL_INVALID_SPEC_ID));
    assert_eq!([7, 8, 9].map(|id| specialise(&program, id, &[0; 2])), [Err(CL_INVALID_VALUE); 3]);
    assert_eq!(results(&program), [60, 0, 1]);

    let program = program.built("").unwrap();
    assert_eq!(results(&program), [24, 9, 2]);
    assert_eq!(raw::get_program_data(program.0.get(), CL_PROGRAM_IL).unwrap(), module);
    let again = reloaded(program.0.get()).built("").unwrap();
    assert_eq!(results(&again), [24, 9, 2]);
    assert_eq!(specialise(&again, 9, &[0]), Err(CL_INVALID_PROGRAM));
}

#[test]
fn modules_link_with_one_another_and_with_source() {
    let caller = "extern constant int base; float root(float); int triple(int);
        kernel void k(global int *out) { *out = triple(base) + root(*out + 49) + sqrt(*out + 4.0f); }";
    let callee = "constant int base = 10; float root(float x) { return sqrt(x); }";
    let source = raw::Program::create_from_source(context(), "int triple(int x) { return 3 * x; }").unwrap();
    let objects = [unbuilt(&module(caller, "-O2")), unbuilt(&module(callee, "-O0")), Program(source)].map(|mut it| {
        it.0.compile(context().devices(), "", &[], &[]).unwrap();
        reloaded(it.0.get())
    });
    let handles = objects.each_ref().map(|object| object.0.get());
    // SAFETY: the devices are the context's, and the programs are alive.
    let linked = unsafe { raw::link_program(context().get(), context().devices(), c"", &handles, None, 0 as _) };
    assert_eq!(results(&reloaded(linked.unwrap()).built("").unwrap()), [39]);
    assert!(unbuilt(&module(caller, "-O2")).built("").unwrap_err().contains("undefined reference"));
}

#[test]
fn kernels_describe_their_arguments() {
    let source = "kernel void k(global const uint *restrict from, local float4 *shared, write_only image1d_t to) {}";
    let program = unbuilt(&module(source, "-O2 -fno-discard-value-names")).built("").unwrap();
    let kernel = Kernel::create(&program.0, "k").unwrap();
    let names =
        [0, 1, 2].map(|at| format!("{} {}", kernel.get_arg_type_name(at).unwrap(), kernel.get_arg_name(at).unwrap()));
    assert_eq!(names, ["uint* from", "float4* shared", "image1d_t to"]);
    assert_eq!(
        kernel.get_arg_type_qualifier(0).unwrap(),
        (CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT).into()
    );
    assert_eq!(kernel.get_arg_address_qualifier(1).unwrap(), CL_KERNEL_ARG_ADDRESS_LOCAL);
    assert_eq!(kernel.get_arg_access_qualifier(2).unwrap(), CL_KERNEL_ARG_ACCESS_WRITE_ONLY);
}

#[test]
fn the_device_lists_what_modules_may_declare() {
    const EXTENSIONS: u32 = 0x12ba;
    const CAPABILITIES: u32 = 0x12bb;
    let device = Device::new(context().default_device());
    assert_eq!(
        device.il_version().unwrap(),
        ["0", "1", "2", "3", "4", "5", "6"].map(|minor| format!("SPIR-V_1.{minor}")).join(" ")
    );
    // SAFETY: the query gives the addresses of strings that last as long as the device.
    let name = |&address| unsafe { CStr::from_ptr(usize::from_ne_bytes(address) as _) }.to_str().unwrap();
    let extensions: Vec<_> = device.get_data(EXTENSIONS).unwrap().as_chunks().0.iter().map(name).collect();
    for required in ["SPV_KHR_bit_instructions", "SPV_KHR_integer_dot_product", "SPV_KHR_subgroup_rotate"] {
        assert!(extensions.contains(&required), "{extensions:?}");
    }
    let mut declared = String::new();
    for &number in device.get_data(CAPABILITIES).unwrap().as_chunks().0 {
        declared += &format!("OpCapability !{}\n", u32::from_ne_bytes(number));
    }
    extensions.iter().for_each(|name| declared += &format!("OpExtension \"{name}\"\n"));
    assert_eq!(Assembly { capabilities: &declared, results: "%c2", ..Assembly::default() }.run(), [2]);
}
