use davit_ir::interpret::Interpreter;
use davit_ir::{LinkError, Module, link, link_library, verify_module};

const MAIN: &str = "import function @get() -> i32
    import function @unused()
    export function @main() -> i32 {
        x: i32 = call @get
        return x
    }
    function @k() {
        x: i32 = call @main
        return
    }
    kernel @k";

fn modules(texts: &[&str]) -> Vec<Module> {
    texts.iter().map(|text| crate::module(text)).collect()
}

fn getter(linkage: &str, result: u64) -> String {
    format!("{linkage} function @get() -> i32 {{\nreturn {result}\n}}")
}

fn run_main(module: &Module) -> u64 {
    verify_module(module).unwrap();
    let (main, _) = module.functions.iter().find(|(_, function)| function.name == "main").unwrap();
    Interpreter::new(module).call(main, &[]).unwrap()[0]
}

#[test]
fn an_exported_definition_beats_weak_ones_and_the_first_weak_one_beats_the_rest() {
    let (one, two, three) = (getter("weak", 1), getter("weak", 2), getter("export", 3));
    assert_eq!(run_main(&link(modules(&[&getter("internal", 4), MAIN, &one, &two])).unwrap()), 1);
    assert_eq!(run_main(&link(modules(&[&one, &three, MAIN, &two])).unwrap()), 3);
}

#[test]
fn a_library_may_wait_for_its_imports() {
    let user = "import global @pointer: constant 0 align 8
        export function @get() -> i32 {
            p: ptr = global_addr @pointer
            q: ptr = load.constant p
            x: i32 = load.constant q
            return x
        }";
    let data = r#"global @data: constant 8 align 4 = "abcd\x07"
        export global @pointer: constant 8 align 8, 0: @data 4"#;
    let library = link_library(modules(&[MAIN, user])).unwrap();
    assert_eq!(link(vec![library.clone()]).unwrap_err(), LinkError::Undefined("pointer".into()));
    assert_eq!(run_main(&link(vec![library, crate::module(data)]).unwrap()), 7);
}

#[test]
fn a_repeated_weak_kernel_is_kept_once() {
    let kernel = "weak function @k() {\nreturn\n}\nkernel @k";
    let module = link(modules(&[kernel, &getter("export", 1), kernel])).unwrap();
    verify_module(&module).unwrap();
    assert_eq!((module.kernels.len(), module.functions.len()), (1, 2));
}

#[test]
fn what_no_kernel_reaches_may_be_undefined_or_recursive() {
    let calls = |own: &str, other: &str| {
        format!("import function @{other}()\nexport function @{own}() {{\ncall @{other}\nreturn\n}}")
    };
    let texts = [MAIN, &getter("export", 5), &calls("a", "b"), &calls("b", "a"), &calls("c", "missing")];
    assert_eq!(run_main(&link(modules(&texts)).unwrap()), 5);
}

#[test]
fn faults_name_the_symbol() {
    let error = |others: &[&str]| link(modules(&[&[MAIN], others].concat())).unwrap_err();
    let calls_back =
        "import function @main() -> i32\nexport function @get() -> i32 {\nx: i32 = call @main\nreturn x\n}";
    assert_eq!(error(&[&getter("internal", 1)]), LinkError::Undefined("get".into()));
    assert_eq!(error(&[&getter("export", 1), &getter("export", 1)]), LinkError::Duplicate("get".into()));
    assert_eq!(error(&["export function @get() {\nreturn\n}"]), LinkError::Mismatch("get".into()));
    assert_eq!(error(&["export global @get: constant 4 align 4"]), LinkError::Mismatch("get".into()));
    assert_eq!(error(&[calls_back]), LinkError::Recursive("main".into()));
}
