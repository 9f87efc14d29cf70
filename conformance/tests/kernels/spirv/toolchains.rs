//! What the compilers of SYCL, Julia and HIP put in their modules.

use davit_conformance::{Program, Range, args, everywhere, in_child};

use super::{Assembly, results};

const NONE: Assembly = Assembly { capabilities: "", decorations: "", declarations: "", body: "", results: "" };

/// Each runs on one work-item.
const CASES: [(&str, Assembly, [i32; 2]); 5] = [
    (
        "hints",
        Assembly {
            capabilities: r#"OpCapability MemoryAccessAliasingINTEL OpCapability FPFastMathModeINTEL
                OpExtension "SPV_INTEL_memory_access_aliasing" OpExtension "SPV_INTEL_fp_fast_math_mode"
                %notes = OpExtInstImport "NonSemantic.Anything""#,
            decorations: "OpDecorate %sum FPFastMathMode NotNaN|NSZ",
            declarations: "%domain = OpAliasDomainDeclINTEL %scope = OpAliasScopeDeclINTEL %domain
                %list = OpAliasScopeListDeclINTEL %scope %half = OpConstant %float 1.5",
            body: "OpStore %out %c3 Aligned|AliasScopeINTELMask 4 %list %a = OpLoad %int %out NoAliasINTELMask %list
                %note = OpExtInst %void %notes 7 %a %sum = OpFAdd %float %half %half %b = OpConvertFToS %int %sum",
            results: "%a %b",
        },
        [3, 3],
    ),
    (
        "imports",
        Assembly {
            decorations: r#"OpDecorate %clz LinkageAttributes "_Z3clzj" Import
                OpDecorate %max LinkageAttributes "_Z3maxii" Import"#,
            declarations: "%unary = OpTypeFunction %int %int %binary = OpTypeFunction %int %int %int
                %minus = OpConstant %int 0xffffffff
                %clz = OpFunction %int None %unary %p = OpFunctionParameter %int OpFunctionEnd
                %max = OpFunction %int None %binary %q = OpFunctionParameter %int %r = OpFunctionParameter %int
                OpFunctionEnd",
            body: "%a = OpFunctionCall %int %clz %c3 %b = OpFunctionCall %int %max %minus %c2",
            results: "%a %b",
            ..NONE
        },
        [30, 2],
    ),
    (
        "spaces",
        Assembly {
            capabilities: "OpCapability GenericPointer",
            decorations: r#"OpDecorate %to_global LinkageAttributes "__to_global" Import
                OpDecorate %to_local LinkageAttributes "__to_local" Import"#,
            declarations: "%any = OpTypePointer Generic %int %shared = OpTypePointer Workgroup %int
                %global_cast = OpTypeFunction %buffer %any %local_cast = OpTypeFunction %shared %any
                %to_global = OpFunction %buffer None %global_cast %p = OpFunctionParameter %any OpFunctionEnd
                %to_local = OpFunction %shared None %local_cast %q = OpFunctionParameter %any OpFunctionEnd",
            body: "OpStore %out %c3 %generic = OpPtrCastToGeneric %any %out
                %same = OpFunctionCall %buffer %to_global %generic %a = OpLoad %int %same
                %null = OpFunctionCall %shared %to_local %generic %b = OpConvertPtrToU %int %null",
            results: "%a %b",
        },
        [3, 0],
    ),
    (
        "uniform",
        Assembly {
            capabilities: r#"OpCapability GroupUniformArithmeticKHR OpExtension "SPV_KHR_uniform_group_instructions""#,
            body: "%a = OpGroupIMulKHR %int %c2 ExclusiveScan %c3 %b = OpGroupBitwiseAndKHR %int %c3 Reduce %c2",
            results: "%a %b",
            ..NONE
        },
        [1, 2],
    ),
    (
        "shuffles",
        Assembly {
            capabilities: r#"OpCapability SubgroupShuffleINTEL OpExtension "SPV_INTEL_subgroups""#,
            body: "%a = OpSubgroupShuffleINTEL %int %c3 %c0 %b = OpSubgroupShuffleUpINTEL %int %c1 %c2 %c0",
            results: "%a %b",
            ..NONE
        },
        [3, 2],
    ),
];

pub fn modules() -> [(&'static str, Vec<u8>); 5] {
    CASES.map(|(name, assembly, _)| (name, assembly.module()))
}

#[test]
fn their_instructions_work_in_the_newest_versions() {
    for (name, assembly, expected) in CASES {
        for version in ["1.5", "1.6"] {
            let program =
                Program::from_il(&assembly.module_of(version), "").unwrap_or_else(|log| panic!("{name}: {log}"));
            assert_eq!(results(&program), expected, "{name}");
        }
    }
}

#[test]
fn a_null_initialiser_clears_local_memory_in_every_group() {
    let assembly = Assembly {
        declarations: "%shared = OpTypePointer Workgroup %int %null = OpConstantNull %int
            %count = OpVariable %shared Workgroup %null",
        body: "%before = OpAtomicIAdd %int %count %c2 %c0 %c1 %x = OpAtomicIAdd %int %out %c1 %c0 %before",
        ..NONE
    };
    let mut out = [0];
    Program::from_il(&assembly.module(), "").unwrap().run("k", Range::new(1000).local(10), args![&mut out]);
    assert_eq!(out, [100 * 45]);
}

#[test]
fn every_required_sub_group_size_works_on_every_target() {
    let source =
        "__attribute__((intel_reqd_sub_group_size(N))) kernel void k(global uint *out, global const uint *in) {
        uint id = get_global_id(0), first = id - get_sub_group_local_id();
        uint2 pair = intel_sub_group_block_read2(in + 2 * first);
        uchar byte = intel_sub_group_shuffle_xor((uchar)id, 3);
        ulong4 ahead = intel_sub_group_shuffle_down((ulong4)id, (ulong4)(id + 1000), 1);
        intel_sub_group_block_write4(out + 4 * first, (uint4)(pair.y, byte, ahead.w, sub_group_reduce_add(id)));
    }";
    everywhere(|| {
        for size in [4, 8, 16, 32] {
            let (input, mut out): (Vec<u32>, _) = ((0..256).collect(), [0_u32; 512]);
            let program = Program::with_options(source, &format!("-cl-std=CL3.0 -DN={size}"));
            program.run("k", Range::new(128).local(64), args![&mut out, &input[..]]);
            for id in 0..128 {
                let (lane, first) = (id % size, id - id % size);
                let ahead = if lane + 1 < size { id + 1 } else { first + 1000 };
                let found = [0, 1, 2, 3].map(|row| out[(4 * first + row * size + lane) as usize]);
                assert_eq!(
                    found,
                    [2 * first + size + lane, id ^ 3, ahead, (first..first + size).sum()],
                    "{size}, {id}"
                );
            }
        }
    });
}

#[test]
fn the_kernel_clock_advances() {
    let source = "kernel void k(global int *out) {
        ulong start = clock_read_device();
        while (clock_read_work_group() == start) {}
        uint2 halves = clock_read_hilo_sub_group();
        out[0] = upsample(halves.y, halves.x) > start;
    }";
    assert_eq!(results(&Program::with_options(source, "-cl-std=CL3.0")), [1]);
}

#[test]
fn a_format_may_be_outside_constant_memory() {
    let assembly = Assembly {
        capabilities: r#"OpCapability GenericPointer OpExtension "SPV_EXT_relaxed_printf_string_address_space"
            %std = OpExtInstImport "OpenCL.std""#,
        declarations: "%text = OpTypePointer Generic %char %format = OpConstant %int 0x0a6425",
        body: "OpStore %out %format %generic = OpBitcast %text %out %status = OpExtInst %int %std printf %generic %c3",
        ..NONE
    };
    assert_eq!(in_child(&[], || _ = assembly.run::<1>()), "3\n");
}
