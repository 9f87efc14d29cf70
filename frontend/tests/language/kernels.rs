use davit_ir::{ImageAccess, ImageKind, ParamKind, Space};

use crate::{module, run};

#[test]
fn parameters_are_described_as_they_were_written() {
    let module = module(
        "typedef struct { char c; long l; } Pair; struct Tagged { int i; }; enum Choice { A };
         kernel void k(const global unsigned *restrict a, constant float4 *b, volatile local Pair *c, const char signed d,
                       float3 e, Pair f, struct Tagged g, enum Choice h, write_only image2d_t i, image3d_t j, sampler_t k,
                       global unsigned long int l[]) {}",
    );
    let expected = [
        ("uint*", ParamKind::Pointer(Space::Global), [true, false, true]),
        ("float4*", ParamKind::Pointer(Space::Constant), [true, false, false]),
        ("Pair*", ParamKind::Pointer(Space::Local), [false, true, false]),
        ("char", ParamKind::Value { bytes: 1 }, [false; 3]),
        ("float3", ParamKind::Value { bytes: 16 }, [false; 3]),
        ("Pair", ParamKind::Aggregate { bytes: 16, align: 8 }, [false; 3]),
        ("struct Tagged", ParamKind::Aggregate { bytes: 4, align: 4 }, [false; 3]),
        ("enum Choice", ParamKind::Value { bytes: 4 }, [false; 3]),
        ("image2d_t", ParamKind::Image(ImageKind::Image2d, ImageAccess::WriteOnly), [false; 3]),
        ("image3d_t", ParamKind::Image(ImageKind::Image3d, ImageAccess::ReadOnly), [false; 3]),
        ("sampler_t", ParamKind::Sampler, [false; 3]),
        ("ulong*", ParamKind::Pointer(Space::Global), [false; 3]),
    ];
    let params = &module.kernels[0].params;
    let described = params.iter().map(|p| (&*p.type_name, p.kind, [p.is_const, p.is_volatile, p.is_restrict]));
    assert_eq!(described.collect::<Vec<_>>(), expected);
    assert_eq!(params.iter().map(|param| &*param.name).collect::<String>(), "abcdefghijkl");
}

#[test]
fn attributes_come_from_every_declaration() {
    let module = module(
        "kernel void k(void) __attribute__((reqd_work_group_size(2 * 4, 2, 1)));
         __attribute__((vec_type_hint(uint4))) kernel __attribute__((work_group_size_hint(1, 2, 3))) void k(void) {}",
    );
    assert_eq!(module.kernels[0].required_group_size, Some([8, 2, 1]));
    assert_eq!(
        module.kernels[0].attributes,
        "reqd_work_group_size(8,2,1) vec_type_hint(uint4) work_group_size_hint(1,2,3)"
    );
}

#[test]
fn a_required_sub_group_size_reaches_the_kernels_entry() {
    for (size, params) in [(1, ""), (16, "int x"), (32, "struct S { int a; } s")] {
        let module =
            module(&format!("__attribute__((intel_reqd_sub_group_size({size}))) kernel void k({params}) {{}}"));
        assert_eq!(module.functions[module.kernels[0].function].required_sub_groups.size, Some(size));
        assert_eq!(module.kernels[0].attributes, format!("intel_reqd_sub_group_size({size})"));
    }
}

#[test]
fn overloaded_kernels_have_names_of_their_own() {
    let module = module(
        "#define KERNEL __attribute__((overloadable)) kernel
         KERNEL void alone(int x) {} KERNEL void pair(int x) {} KERNEL void pair(float x) {}",
    );
    assert_eq!(
        module.kernels.iter().map(|kernel| &*kernel.name).collect::<Vec<_>>(),
        ["alone", "pair.int", "pair.float"]
    );
}

#[test]
fn labels_and_old_style_definitions_link_by_what_callers_see() {
    let callee = r#"int own(x) float x; { return x; } int f(void) __asm__("g"); int f(void) { return 2; }
                    constant int a __asm__("b") = 3;"#;
    let caller = "int own(double), g(void); extern constant int b;
                  kernel void k(global int *out) { out[0] = own(1.5), out[1] = g(), out[2] = b; }";
    assert_eq!(run(&[callee, caller], [0; 3]), [1, 2, 3]);
}

#[test]
fn modules_link_by_name_and_overload() {
    let shared = "typedef struct { int a, b; } Pair; extern constant int table[]; extern constant struct Opaque unused;
                  inline int half_of(int x) { return x / 2; } Pair pair(int); kernel void fill(global int *, Pair);
                  __attribute__((overloadable)) int pick(int), pick(float);";
    let caller = "static int own(void) { return 1; }
                  kernel void k(global int *out) { fill(out, pair(half_of(8))); out[1] = table[own()] + pick(1.0f); }";
    let callee = "static int own(void) { return 2; } constant int table[] = {10, 20};
                  Pair pair(int x) { return (Pair){half_of(x), own()}; }
                  kernel void fill(global int *out, Pair p) { *out = 10 * p.a + p.b; }
                  __attribute__((overloadable)) int pick(int x) { return 100; }
                  __attribute__((overloadable)) int pick(float x) { return 200; }";
    assert_eq!(run(&[&[shared, caller].concat(), &[shared, callee].concat()], [0, 0]), [22, 220]);
}

#[test]
fn programs_may_declare_or_replace_built_ins() {
    let source = "float floor(float); int printf(constant char *, ...);
                  int min(int a, int b) { return 77; }
                  typedef char half, uint2;
                  #define x 0
                  kernel void k(global int *out) {
                      out[0] = floor(2.5f); out[1] = min(1, 2); out[2] = min(1.0f, 2.0f); out[3] = clamp(9, 1, 5);
                  }";
    assert_eq!(run(&[source], [0; 4]), [2, 77, 1, 5]);
}

#[test]
fn type_names_leave_out_signed() {
    let module = module("kernel void k(signed char a, global void *b, long double c, unsigned _BitInt(9) d) {}");
    let names: Vec<_> = module.kernels[0].params.iter().map(|param| &*param.type_name).collect();
    assert_eq!(names, ["char", "void*", "long double", "unsigned _BitInt(9)"]);
}
