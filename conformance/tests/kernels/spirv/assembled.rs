//! Instructions that Clang does not make.

use davit_conformance::{Program, Range, args, spirv};

use super::Assembly;

#[test]
fn a_modulus_has_the_divisors_sign_and_a_remainder_the_dividends() {
    let assembly = Assembly {
        declarations: "%minus7 = OpConstant %int 0xfffffff9 %x = OpConstant %float -7 %y = OpConstant %float 3",
        body: "%a = OpSMod %int %minus7 %c3 %b = OpSRem %int %minus7 %c3
            %modulus = OpFMod %float %x %y %c = OpConvertFToS %int %modulus
            %remainder = OpFRem %float %x %y %d = OpConvertFToS %int %remainder",
        results: "%a %b %c %d",
        ..Assembly::default()
    };
    assert_eq!(assembly.run(), [2, -1, 2, -1]);
}

#[test]
fn an_access_chain_past_the_last_dimension_reaches_a_size_of_one() {
    let assembly = Assembly {
        decorations: "OpDecorate %sizes BuiltIn GlobalSize OpDecorate %ids BuiltIn GlobalInvocationId",
        declarations:
            "%long3 = OpTypeVector %long 3 %input = OpTypePointer Input %long3 %lane = OpTypePointer Input %long
            %sizes = OpVariable %input Input %ids = OpVariable %input Input %far = OpConstant %int 0x7fffffff",
        body: "%p = OpAccessChain %lane %sizes %c3 %q = OpInBoundsPtrAccessChain %lane %ids %c0 %far
            %size = OpLoad %long %p %id = OpLoad %long %q %a = OpUConvert %int %size %b = OpUConvert %int %id",
        results: "%a %b",
        ..Assembly::default()
    };
    assert_eq!(assembly.run(), [1, 0]);
}

#[test]
fn extended_arithmetic_gives_both_halves() {
    let cases = [("IAddCarry", [1, 1]), ("ISubBorrow", [5, 1]), ("UMulExtended", [-6, 2]), ("SMulExtended", [-6, -1])];
    for (op, expected) in cases {
        let assembly = Assembly {
            declarations: "%pair = OpTypeStruct %int %int %minus2 = OpConstant %int 0xfffffffe",
            body: &format!(
                "%both = Op{op} %pair %c3 %minus2
                %low = OpCompositeExtract %int %both 0 %high = OpCompositeExtract %int %both 1"
            ),
            results: "%low %high",
            ..Assembly::default()
        };
        assert_eq!(assembly.run(), expected, "{op}");
    }
}

#[test]
fn bit_fields_and_dot_products_keep_their_signs() {
    let assembly = Assembly {
        capabilities: r#"OpCapability BitInstructions OpCapability DotProduct OpCapability DotProductInput4x8Bit
            OpCapability DotProductInput4x8BitPacked
            OpExtension "SPV_KHR_bit_instructions" OpExtension "SPV_KHR_integer_dot_product""#,
        declarations: "%x = OpConstant %int 0x000002fe %most = OpConstant %int 0x7fffffff",
        body: "%a = OpBitFieldSExtract %int %x %c1 %c3 %b = OpBitFieldUExtract %int %x %c1 %c3
            %c = OpBitFieldInsert %int %x %c1 %c2 %c2 %d = OpBitReverse %int %c2 %v = OpBitcast %char4 %x
            %e = OpSDot %int %v %v %f = OpUDot %int %v %v %g = OpSUDot %int %x %x PackedVectorFormat4x8Bit
            %h = OpSDotAccSat %int %v %v %most %i = OpUDotAccSat %int %x %x %c1 PackedVectorFormat4x8Bit",
        results: "%a %b %c %d %e %f %g %h %i",
        ..Assembly::default()
    };
    assert_eq!(assembly.run(), [-1, 7, 0x2f6, 1 << 30, 8, 254 * 254 + 4, -2 * 254 + 4, i32::MAX, 254 * 254 + 5]);
}

#[test]
fn aggregates_change_places_in_a_loop() {
    let assembly = Assembly {
        declarations: "%pair = OpTypeArray %int %c2 %none = OpConstantNull %pair
            %some = OpConstantComposite %pair %c2 %c3",
        body: "OpBranch %loop %loop = OpLabel
            %x = OpPhi %pair %none %entry %y %loop %y = OpPhi %pair %some %entry %changed %loop
            %n = OpPhi %int %c0 %entry %next %loop %next = OpIAdd %int %n %c1
            %changed = OpCompositeInsert %pair %next %x 0 %more = OpULessThan %bool %n %c3
            OpBranchConditional %more %loop %end %end = OpLabel
            %a = OpCompositeExtract %int %x 0 %b = OpCompositeExtract %int %x 1
            %c = OpCompositeExtract %int %y 0 %d = OpCompositeExtract %int %y 1",
        results: "%a %b %c %d",
        ..Assembly::default()
    };
    assert_eq!(assembly.run(), [2, 3, 3, 0]);
}

#[test]
fn decorations_decide_layout() {
    let assembly = Assembly {
        decorations: "OpDecorate %tight CPacked OpDecorateId %variable AlignmentId %page",
        declarations: "%tight = OpTypeStruct %char %int %loose = OpTypeStruct %char %int %tag = OpConstant %char 9
            %value = OpConstantComposite %tight %tag %c3 %page = OpConstant %int 4096
            %pointer = OpTypePointer Function %tight",
        body: "%variable = OpVariable %pointer Function %a = OpSizeOf %int %variable
            %copy = OpCopyLogical %loose %value %b = OpCompositeExtract %int %copy 1
            %address = OpConvertPtrToU %int %variable %c = OpUMod %int %address %page",
        results: "%a %b %c",
        ..Assembly::default()
    };
    assert_eq!(assembly.run(), [5, 3, 0]);
}

#[test]
fn a_copy_may_have_any_size() {
    let assembly = Assembly {
        declarations: "%start = OpConstant %int 0x11223344 %pointer = OpTypePointer Function %int",
        body: "%from = OpVariable %pointer Function %start %to = OpVariable %pointer Function %c0
            %zero = OpLoad %int %out %size = OpIAdd %int %zero %c3 OpCopyMemorySized %to %from %size
            %a = OpLoad %int %to",
        results: "%a",
        ..Assembly::default()
    };
    assert_eq!(assembly.run(), [0x223344]);
}

#[test]
fn sub_groups_rotate() {
    let assembly = Assembly {
        capabilities: r#"OpCapability GroupNonUniform OpCapability GroupNonUniformRotateKHR
            OpExtension "SPV_KHR_subgroup_rotate""#,
        decorations: "OpDecorate %id BuiltIn GlobalLinearId OpDecorate %width BuiltIn SubgroupMaxSize",
        declarations: "%long_input = OpTypePointer Input %long %id = OpVariable %long_input Input
            %int_input = OpTypePointer Input %int %width = OpVariable %int_input Input",
        body: "%wide = OpLoad %long %id %own = OpUConvert %int %wide %lanes = OpLoad %int %width
            %other = OpGroupNonUniformRotateKHR %int %c3 %own %c3
            %place = OpPtrAccessChain %buffer %out %wide %second = OpPtrAccessChain %buffer %place %c1
            OpStore %second %other %ignored = OpAtomicUMax %int %out %c1 %c0 %lanes",
        ..Assembly::default()
    };
    let mut out = [0; 33];
    Program::from_il(&assembly.module(), "").unwrap().run("k", Range::new(32).local(32), args![&mut out]);
    let width = out[0];
    assert!((0..32).map(|id| id / width * width + (id + 3) % width).eq(out[1..].iter().copied()), "{out:?}");
}

#[test]
fn atomics_on_halves_keep_to_their_own_cells() {
    let assembly = Assembly {
        capabilities: r#"OpCapability Float16 OpCapability AtomicFloat16AddEXT OpCapability AtomicFloat16MinMaxEXT
            OpExtension "SPV_EXT_shader_atomic_float_add" OpExtension "SPV_EXT_shader_atomic_float16_add"
            OpExtension "SPV_EXT_shader_atomic_float_min_max""#,
        declarations: "%half = OpTypeFloat 16 %cell = OpTypePointer CrossWorkgroup %half
            %one = OpConstant %half 1 %minus2 = OpConstant %half -2",
        body: "%first = OpBitcast %cell %out %second = OpPtrAccessChain %cell %first %c1
            %third = OpPtrAccessChain %cell %first %c2 %a = OpAtomicFAddEXT %half %first %c1 %c0 %one
            %b = OpAtomicFMinEXT %half %second %c1 %c0 %minus2 %c = OpAtomicFMaxEXT %half %third %c1 %c0 %one",
        ..Assembly::default()
    };
    let mut cells = [0, 0, 0, 0x5555_u16];
    Program::from_il(&assembly.module(), "").unwrap().run("k", Range::new(1024).local(32), args![&mut cells]);
    // 1024, -2 and 1.
    assert_eq!(cells, [0x6400, 0xc000, 0x3c00, 0x5555]);
}

#[test]
fn every_version_is_taken_and_no_later_one() {
    let mut module = Assembly { results: "%c3", ..Assembly::default() }.module();
    for minor in 0..=7 {
        module[5] = minor;
        let found = Program::from_il(&module, "").map(|program| super::results(&program));
        assert_eq!(found, if minor < 7 { Ok([3]) } else { Err("CL_INVALID_VALUE".into()) });
    }
    let narrow = spirv::assemble("OpCapability Addresses OpCapability Kernel OpMemoryModel Physical32 OpenCL", "1.0");
    assert!(Program::from_il(&narrow, "").unwrap_err().contains("Physical64"));
}
