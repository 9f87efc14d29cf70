//! The kernels in conformance/tests/faults, each of which has a fault when `FAULT` is 1 and none when it is 0.
//!
//! | Line | Meaning |
//! |---|---|
//! | `//@ name [global local] [endless] [CL3.0]` | Starts a case. Sizes are like `4,4`, or `-`; both default to 16. |
//! | `//  ^ text` | A report has this text at that place in the last line of code. |
//! | `//\| text` | A report has this text. |
//! | `//! text` | Why Oclgrind reports the twin, which is correct code. |

const FILES: [&str; 5] = [
    include_str!("../tests/faults/bounds.cl"),
    include_str!("../tests/faults/uninitialised.cl"),
    include_str!("../tests/faults/barriers.cl"),
    include_str!("../tests/faults/spaces.cl"),
    include_str!("../tests/faults/groups.cl"),
];

#[derive(Clone)]
pub struct Case {
    pub name: &'static str,
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
    /// Whether the fault makes a loop endless.
    pub is_endless: bool,
    /// Whether it is in OpenCL C 3.0.
    pub is_modern: bool,
    pub source: &'static str,
}

impl Case {
    pub fn all() -> impl Iterator<Item = Self> {
        FILES.into_iter().flat_map(|file| file.split("//@ ").skip(1)).map(Self::parse)
    }

    fn parse(text: &'static str) -> Self {
        let (header, source) = text.split_once('\n').expect("a case has source");
        let words: Vec<_> = header.split(' ').filter(|&word| !["endless", "CL3.0"].contains(&word)).collect();
        let sizes = |at: usize| words.get(at).unwrap_or(&"16").split(',').map(|size| size.parse().ok()).collect();
        let global: Option<_> = sizes(1);
        let (global, is_endless) = (global.expect("a case has a global size"), header.ends_with(" endless"));
        Self { name: words[0], global, local: sizes(2), is_endless, is_modern: header.ends_with(" CL3.0"), source }
    }

    /// What the reports must contain.
    pub fn expected(&self) -> Vec<String> {
        let (mut expected, mut code) = (Vec::new(), (0, ""));
        for (line, number) in self.source.lines().zip(1..) {
            if let Some(text) = line.strip_prefix("//| ") {
                expected.push(text.into());
            } else if let Some((lead, text)) = line.split_once("^ ").filter(|_| line.starts_with("//")) {
                expected.push(format!("<source>:{}:{}: {text}", code.0, lead.len() + 1));
                expected.push(format!("\n{}\n{}^\n", code.1, " ".repeat(lead.len())));
            } else {
                code = (number, line);
            }
        }
        expected
    }

    pub fn excuse(&self) -> Option<&'static str> {
        self.source.lines().find_map(|line| line.strip_prefix("//! "))
    }

    pub fn reports(&self) -> usize {
        self.source.matches("^ error: ").count()
    }
}
