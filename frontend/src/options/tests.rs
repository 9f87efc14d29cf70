use super::*;

fn error(text: &str, set: OptionSet) -> String {
    Options::parse(text, set).unwrap_err().to_string()
}

#[test]
fn options_imply_others() {
    let language = Options::parse("-cl-fast-relaxed-math", OptionSet::Build).unwrap().language();
    assert!(language.finite_math_only && language.unsafe_math && language.mad_enable && language.no_signed_zeros);
    assert_eq!((language.version, language.single_precision_constant), (120, false));
}

#[test]
fn every_switch_survives_being_stored() {
    for (name, field, _) in SWITCHES {
        let mut language = Options::parse(&format!("{name} -cl-std=CL1.1"), OptionSet::Compile).unwrap().language();
        assert!(*field(&mut language));
        assert_eq!(Options::parse(&language.to_options(), OptionSet::Build).unwrap().language(), language);
    }
}

#[test]
fn other_vendors_options_change_nothing() {
    let options =
        Options::parse("-O3 -Wall -Wno-unused\t-cl-nv-maxrregcount=32\n-cl-strict-aliasing", OptionSet::Build);
    assert_eq!(options.map(|options| (options.language, options.warnings)), Ok(Default::default()));
}

#[test]
fn values_stay_on_their_own_line() {
    let options = Options::parse("-D \"A=1\n#error\" -DB=\\ -I \"a b\" -Ic\\d", OptionSet::Build).unwrap();
    assert_eq!(options.prelude, "#define A 1\n#define B \\/**/\n");
    assert_eq!(options.include_paths, ["a b", "c\\d"].map(PathBuf::from));
}

#[test]
fn the_linker_has_its_own_options() {
    let options = Options::parse("-create-library -enable-link-options -cl-denorms-are-zero", OptionSet::Link).unwrap();
    assert!(options.creates_library() && options.language().denorms_are_zero);
    assert_eq!(error("-DA", OptionSet::Link), "'-DA' is not a link option");
    assert_eq!(error("-create-library", OptionSet::Compile), "'-create-library' is not a compile option");
    assert_eq!(error("-enable-link-options", OptionSet::Link), "'-enable-link-options' needs '-create-library'");
}

#[test]
fn bad_options_are_named() {
    assert_eq!(error("-w -nonsense", OptionSet::Build), "'-nonsense' is not a build option");
    assert_eq!(error("-D", OptionSet::Build), "'-D' needs a value");
    assert_eq!(error("-cl-std= CL1.2", OptionSet::Build), "'' is not a version of OpenCL C");
    assert_eq!(error("-cl-std=CL9.9", OptionSet::Build), "'CL9.9' is not a version of OpenCL C");
    assert_eq!(error("-I \"a", OptionSet::Build), "a quote in the options is not closed");
}
