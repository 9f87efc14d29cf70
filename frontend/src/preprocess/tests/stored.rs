use super::*;
use crate::preprocess::stored;

const VERSION_5: &str = "\
#davit 5 -cl-std=CL3.0 -cl-mad-enable
#1 my lib.h
 a - - 1
#3 <source>
#contract_off OFF
 FLT_MAX \"??/\" # b
#9
 c
";

fn read(text: &str) -> Run {
    let mut session = Session::new(&stored::options(text).unwrap());
    let tokens = stored::read(&mut session, text);
    Run { session, tokens }
}

fn places(run: &Run) -> Vec<String> {
    let positions = run.tokens.iter().map(|token| run.session.sources.position(token.span).unwrap());
    positions.map(|position| format!("{}:{}", position.name, position.line)).collect()
}

#[test]
fn version_5_gives_back_its_tokens_lines_and_options() {
    let source =
        "#include \"my lib.h\"\n#undef FLT_MAX\n#pragma OPENCL FP_CONTRACT OFF\nFLT_MAX S(?\\\n?/) # b\n\n\n\nc";
    let original = Run::new(source, &[("my lib.h", "a -N")], "-cl-std=CL3.0 -cl-mad-enable -DN=-1 -DS(x)=#x");
    assert_eq!(stored::write(&original.session, &original.tokens).unwrap(), VERSION_5);

    let again = read(VERSION_5);
    assert_eq!(again.text(), original.text());
    assert!(again.tokens.iter().map(|token| token.kind).eq(original.tokens.iter().map(|token| token.kind)));
    assert_eq!(again.session.language, original.session.language);
    let expected = [&["my lib.h:1"; 4][..], &["<source>:3"], &["<source>:4"; 4], &["<source>:9"]].concat();
    assert_eq!(places(&again), expected);
}

#[test]
fn version_6_also_gives_back_columns_and_the_source_lines() {
    let mut original = Run::new("#include \"h\"\n\tb /* \x07 */ N(\n  c)\r\n", &[("h", " a")], "-DN(x)=-x");
    original.session.detail = crate::Detail::Annotated;
    let again = read(&stored::write(&original.session, &original.tokens).unwrap());
    assert_eq!(again.text(), original.text());
    assert_eq!(places(&again), ["h:1", "<source>:2", "<source>:2", "<source>:3"]);
    let positions = again.tokens.iter().map(|token| again.session.sources.position(token.span).unwrap());
    let quoted: Vec<_> = positions.map(|at| format!("{} {}", at.column(), at.text())).collect();
    assert_eq!(quoted, ["2  a", "2 \tb /* ? */ N(", "12 \tb /* ? */ N(", "3   c)"]);
}

#[test]
fn other_text_is_refused() {
    for text in [
        "",
        "int x;",
        "#davit 7 -cl-std=CL1.2\n",
        "#davit 2 \n a\n#from 1,3 a b\n",
        "#davit 1 -nonsense\n",
        "#davit 1 \n#include \"a\"\n",
    ] {
        let output = crate::recompile(text);
        assert!(output.unit.is_none() && output.log.contains("damaged"), "{text}");
    }
}
