//! Runs each `filetests/PASS/NAME.ir` through the pass whose source is `src/PASS`, and compares the result with
//! `NAME.out`. With `UPDATE_EXPECTED=1` it writes that file instead.
//!
//! The pass is run on each function of the file. One whose name starts with `not_` is a near miss: a pass that rewrites
//! in place must leave it alone, and must change every other. A line such as `// set width 8` gives a setting, and
//! [`case::Case`] reads them all.

mod case;
mod described;
mod passes;

use std::path::{Path, PathBuf};
use std::{env, fs, panic};

use case::Case;

/// The modules that do nothing on their own, each with a pass whose tests go through it.
const PARTS: &[(&str, &str)] = &[
    ("opt/editor", "opt/gvn"),
    ("opt/rewrite", "opt/divide"),
    ("opt/spill", "group/regions"),
    ("opt/ssa", "opt/sroa"),
    ("opt/substitution", "opt/gvn"),
    ("vector/access", "vector/memory"),
    ("vector/cost", "group/survey"),
    ("vector/joins", "vector/shapes"),
    ("vector/lanes", "vector/widen"),
    ("vector/locality", "group/survey"),
    ("vector/order", "group/survey"),
    ("vector/pressure", "group/survey"),
    ("vector/scans", "group/survey"),
    ("group/cells", "group/regions"),
    ("group/liveness", "group/regions"),
    ("group/liveness/slice", "group/assemble"),
    ("group/vectorisable", "group/assemble"),
    ("backend/legal", "backend/legalise"),
    ("backend/link", "backend/wide"),
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let within = |path: PathBuf| if path.is_dir() { files(&path, extension) } else { vec![path] };
    paths.into_iter().flat_map(within).filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

fn pass_of(input: &Path) -> String {
    input.parent().unwrap().strip_prefix(root().join("filetests")).unwrap().to_str().unwrap().replace('\\', "/")
}

fn check(input: &Path) -> Result<(), String> {
    let (text, path) = (fs::read_to_string(input).unwrap(), input.with_extension("out"));
    let run = || Case::all(&text).iter().map(|case| passes::run(&pass_of(input), case)).collect::<Vec<_>>().join("\n");
    let actual = panic::catch_unwind(run).map_err(|_| "it panicked")?;
    if env::var_os("UPDATE_EXPECTED").is_some() {
        fs::write(&path, &actual).unwrap();
    }
    let expected = fs::read_to_string(path).unwrap_or_default();
    if actual == expected {
        return Ok(());
    }
    let same = actual.lines().zip(expected.lines()).take_while(|(a, b)| a == b).count();
    let [actual, expected] = [&actual, &expected].map(|text| text.lines().nth(same).unwrap_or_default().trim());
    Err(format!("line {} of the result is `{actual}`, not `{expected}`", same + 1))
}

fn check_all(layer: &str) {
    let inputs = files(&root().join("filetests").join(layer), "ir");
    let failure = |input: &PathBuf| check(input).err().map(|why| format!("{}: {why}\n", input.display()));
    let failures: String = inputs.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "\n{failures}To see all changes, set UPDATE_EXPECTED=1, and then use `git diff`.");
}

#[test]
fn opt() {
    check_all("opt");
}

#[test]
fn slp() {
    check_all("slp");
}

#[test]
fn vector() {
    check_all("vector");
}

#[test]
fn group() {
    check_all("group");
}

#[test]
fn backend() {
    check_all("backend");
}

#[test]
fn every_pass_has_a_file_test() {
    let (inputs, source) = (files(&root().join("filetests"), "ir"), root().join("src"));
    let is_tested = |pass: &str| inputs.iter().any(|input| Path::new(&pass_of(input)).starts_with(pass));
    let mut untested = Vec::new();
    for path in ["opt", "vector", "group", "backend"].iter().flat_map(|layer| files(&source.join(layer), "rs")) {
        let module = path.strip_prefix(&source).unwrap().with_extension("");
        let module = module.to_str().unwrap().replace('\\', "/");
        let module = module.trim_end_matches("/mod");
        let pass = match module.rsplit_once('/') {
            Some((parent @ ("vector/along" | "backend/cranelift" | "backend/legalise" | "backend/wide"), _)) => parent,
            Some(("backend/cranelift/translate", _)) => "backend/cranelift",
            Some((parent @ ("group/assemble" | "group/regions" | "vector/per_lane"), _)) => parent,
            _ => PARTS.iter().find(|part| part.0 == module).map_or(module, |part| part.1),
        };
        untested.extend((!module.contains("/tests") && !is_tested(pass)).then(|| pass.to_owned()));
    }
    assert!(untested.is_empty(), "these have no file test: {untested:?}");
}

#[test]
fn every_expected_result_has_an_input() {
    for path in files(&root().join("filetests"), "out") {
        assert!(path.with_extension("ir").exists(), "{}", path.display());
    }
}
