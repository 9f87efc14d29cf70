//! Translation phases 1 and 2: trigraphs are replaced, and a line that ends in a backslash is joined to the next.

use std::rc::Rc;

/// Text that is ready for the lexer.
#[derive(Clone)]
pub struct Spliced {
    pub text: Rc<[u8]>,
    /// In ascending order.
    pub cuts: Rc<[Cut]>,
}

/// From `offset` on, a byte of the spliced text stood `shift` bytes later in the file.
pub struct Cut {
    pub offset: u32,
    pub shift: u32,
}

impl Spliced {
    pub fn unchanged(text: Rc<[u8]>) -> Self {
        Self { text, cuts: Rc::default() }
    }

    pub fn new(file: &Rc<[u8]>) -> Self {
        let (mut text, mut cuts) = (Vec::new(), Vec::new());
        let (mut copied, mut searched) = (0, 0);
        while let Some(found) = file[searched..].iter().position(|&byte| byte == b'\\' || byte == b'?') {
            let at = searched + found;
            searched = at + 1;
            let Some((length, replacement)) = replacement(&file[at..]) else { continue };
            text.extend_from_slice(&file[copied..at]);
            text.extend(replacement);
            (copied, searched) = (at + length, at + length);
            cuts.push(Cut { offset: text.len() as u32, shift: (copied - text.len()) as u32 });
        }
        if cuts.is_empty() {
            return Self::unchanged(file.clone());
        }
        text.extend_from_slice(&file[copied..]);
        Self { text: text.into(), cuts: cuts.into() }
    }
}

/// The length of the trigraph or splice that `text` starts with, and the byte that takes its place.
fn replacement(text: &[u8]) -> Option<(usize, Option<u8>)> {
    let (length, byte) = match text {
        [b'?', b'?', third, ..] => (3, br"#[\]^{|}~"[b"=(/)'<!>-".iter().position(|key| key == third)?]),
        _ => (1, text[0]),
    };
    if byte == b'\\' {
        // Editors leave blanks after the backslash, and Clang forgives them.
        let end = length + text[length..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        match text[end..] {
            [b'\r', b'\n', ..] => return Some((end + 2, None)),
            [b'\r' | b'\n', ..] => return Some((end + 1, None)),
            [] => return Some((end, None)),
            _ => {}
        }
    }
    (length > 1).then_some((length, Some(byte)))
}
