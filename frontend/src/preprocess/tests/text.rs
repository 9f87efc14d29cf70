use super::*;
use crate::escapes::unescape;
use crate::token::{Punct, TokenKind};

#[test]
fn tokens_are_as_long_as_they_can_be() {
    assert_eq!(
        expand("a+++++b<<=1..2 ...  .. 1e+5f 0x1p-2 0xe+1 .5.x L'a' L\"b\" a$b"),
        "a ++ ++ + b <<= 1..2 ... . . 1e+5f 0x1p-2 0xe+1 .5.x L'a' L\"b\" a$b"
    );
    assert_eq!(expand(r#""a\"/*" '\'' /* " */ x // y"#), r#""a\"/*" '\'' x"#);
}

#[test]
fn files_build_alike_however_they_were_saved() {
    let clean = "#define A 1 + \\\n 2 // \\\nmore\n/* é */ A __LINE__\n#if 1\nb\n#endif";
    let latin1: Vec<u8> = clean.chars().map(|c| c as u8).collect();
    let saved = [clean.replace('\n', "\r\n"), clean.replace('\n', "\r"), clean.replace("\\\n", "\\ \t\n")];
    let wrapped = [format!("\u{feff}{clean}\n"), format!("{clean}\0"), format!("{clean}\n\u{feff}\u{a0}\x1a")];
    for source in saved.into_iter().chain(wrapped).map(Vec::from).chain([latin1, clean.into()]) {
        assert_eq!(expand(&source), "1 + 2 4 b", "{source:?}");
    }
}

#[test]
fn a_wide_encoding_is_named() {
    for text in ["\u{feff}int x;", "int x;"] {
        let (units, points) = (text.encode_utf16(), text.chars().map(u32::from));
        let encoded: [(_, Vec<u8>); 4] = [
            ("UTF-16", units.clone().flat_map(u16::to_le_bytes).collect()),
            ("UTF-16", units.flat_map(u16::to_be_bytes).collect()),
            ("UTF-32", points.clone().flat_map(u32::to_le_bytes).collect()),
            ("UTF-32", points.flat_map(u32::to_be_bytes).collect()),
        ];
        for (encoding, bytes) in encoded {
            let header = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&header, &bytes).unwrap();
            let path = header.path().to_str().unwrap();
            let prefixed = [b"#define A 1\n#line 1 \"k.cl\"\n", &bytes[..]].concat();
            for (source, file) in
                [(bytes, "<source>"), (prefixed, "k.cl"), (format!("#include \"{path}\"").into(), path)]
            {
                let log = Run::new(source, &[], "").log();
                assert!(log.contains(&format!("{file}:1:2: error: this text is encoded as {encoding};")), "{log}");
                assert!(log.ends_with("1 error generated.\n"), "{log}");
            }
        }
    }
}

#[test]
fn splices_may_fall_inside_tokens() {
    assert_eq!(expand("#def\\\nine A\\\nB \"x\\\ny\" +\\\n+ /\\\n* *\\\n/\nAB"), "\"xy\" ++");
}

#[test]
fn digraphs_and_trigraphs() {
    let run = Run::new("%:define J(a) a %:%: a\n??=define K ??/\n <: :> <% %>\nK ??( J(|) a ? b", &[], "");
    assert_eq!(run.text(), "<: :> <% %> [ || a ? b");
    let kinds = [Punct::LBracket, Punct::RBracket, Punct::LBrace, Punct::RBrace].map(TokenKind::Punct);
    assert!(run.tokens.iter().map(|token| token.kind).take(4).eq(kinds));
}

#[test]
fn literals_keep_their_bytes() {
    let literal = expand(b"\"\xe91 \xc3\xa9 \\t\\x41\\101\\u00e9\\0\"");
    let mut bytes = Vec::new();
    unescape(literal.trim_matches('"'), &mut bytes).unwrap();
    assert_eq!(bytes, b"\xe91 \xc3\xa9 \tAA\xc3\xa9\0");
    for faulty in [r"\x", r"\x100", r"\400", r"\u12", r"\ud800"] {
        assert!(unescape(faulty, &mut bytes).is_err(), "{faulty}");
    }
}

#[test]
fn identifiers_may_have_letters_outside_ascii() {
    assert_eq!(expand("#define größe 1\n#define π2 2\ngröße+π2"), "1 + 2");
    assert_eq!(expand("#define e\u{301}t 1\ne\u{301}t"), "1");
}

#[test]
fn an_unclosed_comment_is_an_error() {
    assert_fails("a /* b", "1:3: error: unterminated /* comment");
}
