//! The build script's part: reads `library/` and writes the tables that `index.rs` includes.
//!
//! The tables hold offsets, not references, so that loading the driver relocates and touches none of them.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

#[path = "template.rs"]
mod template;

use template::{Header, record};

const ELEMENTS: [&str; 12] =
    ["Bool", "Char", "UChar", "Short", "UShort", "Int", "UInt", "Long", "ULong", "Half", "Float", "Double"];
const IMAGES: [&str; 8] = [
    "Image1d",
    "Image1dBuffer",
    "Image1dArray",
    "Image2d",
    "Image2dArray",
    "Image3d",
    "Image2dDepth",
    "Image2dArrayDepth",
];
const ACCESSES: [(&str, &str); 3] =
    [("read_only", "ReadOnly"), ("write_only", "WriteOnly"), ("read_write", "ReadWrite")];
const SPACES: [&str; 4] = ["Private", "Global", "Local", "Constant"];

pub fn run() {
    println!("cargo::rerun-if-changed=library");
    let mut index = Index::default();
    for path in library_files(Path::new("library")) {
        let text = fs::read_to_string(&path).expect("the library is readable");
        for entry in format!("\n{text}").split("\n//@").skip(1) {
            index.add_entry(entry);
        }
    }
    index.write(Path::new(&std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")));
}

fn library_files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("the library is readable");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("the library is readable").path()).collect();
    paths.sort();
    let files = paths.into_iter().flat_map(|path| if path.is_dir() { library_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "cl")).collect()
}

/// A result or a parameter, as written.
#[derive(Clone)]
struct Declarator<'a> {
    qualifiers: Vec<&'a str>,
    base: String,
    is_pointer: bool,
    name: &'a str,
}

impl<'a> Declarator<'a> {
    fn parse(text: &'a str) -> Self {
        let mut words: Vec<_> = text.split([' ', '\n', '*']).filter(|word| !word.is_empty()).collect();
        let (Some(name), Some(base)) = (words.pop(), words.pop()) else { panic!("`{text}` lacks a type or a name") };
        Self { qualifiers: words, base: base.to_owned(), is_pointer: text.contains('*'), name }
    }

    fn has(&self, qualifier: &str) -> bool {
        self.qualifiers.contains(&qualifier)
    }
}

#[derive(Default)]
struct Index {
    text: String,
    entries: Vec<Range<usize>>,
    types: BTreeMap<String, u16>,
    names: BTreeMap<String, Vec<[u16; record::COLUMNS]>>,
}

impl Index {
    fn add_entry(&mut self, entry: &str) {
        let (line, definition) = entry.split_once('\n').expect("a definition follows its header");
        let lines = definition.lines().map(|line| line.split("//").next().unwrap_or_default().trim());
        let definition = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        let start = self.text.len();
        writeln!(self.text, "{line}\n{definition}").unwrap();
        self.entries.push(start..self.text.len());

        let header = Header::parse(line);
        let (head, _) = definition.split_once(['{', '=']).unwrap_or_else(|| panic!("`{definition}` defines nothing"));
        let kind = if definition[head.len()..].starts_with('=') { record::ALIAS } else { record::FUNCTION };
        let head = head.rsplit(")) ").next().unwrap_or_default();
        for (instance, bindings) in (0..).map_while(|index| Some((index, header.instance(index.into())?))) {
            if instance == 0 {
                // Finds undefined variables now, not when a program calls the function.
                bindings.substitute(&definition);
            }
            self.add_instance(&header, instance, kind, &bindings.substitute(head));
        }
    }

    fn add_instance(&mut self, header: &Header, instance: u16, kind: u16, head: &str) {
        let Some((result, params)) = head.trim().strip_suffix(')').and_then(|head| head.split_once('(')) else {
            let name = Declarator::parse(head.split('[').next().unwrap_or_default()).name;
            return self.add_record(name, instance, record::DECLARATION, &[]);
        };
        let params = params.split(',').filter(|param| !matches!(param.trim(), "" | "void"));
        let signature: Vec<_> = std::iter::once(result).chain(params).map(Declarator::parse).collect();
        self.add_record(signature[0].name, instance, kind, &signature);
        if header.each {
            for signature in lane_by_lane(&signature, &header.broadcast) {
                self.add_record(signature[0].name, instance, record::LANE_BY_LANE, &signature);
            }
        }
    }

    fn add_record(&mut self, name: &str, instance: u16, kind: u16, signature: &[Declarator]) {
        let mut row = [0; record::COLUMNS];
        row[record::ENTRY] = self.entries.len() as u16 - 1;
        row[record::INSTANCE] = instance;
        row[record::KIND] = kind;
        row[record::ARITY] = signature.len().saturating_sub(1) as u16;
        assert!(record::RESULT + signature.len() <= record::COLUMNS, "`{name}` has too many parameters");
        for (column, declarator) in row[record::RESULT..].iter_mut().zip(signature) {
            let (ty, next) = (self.type_expression(declarator), self.types.len() as u16);
            *column = *self.types.entry(ty).or_insert(next);
        }
        let rows = self.names.entry(name.to_owned()).or_default();
        let is_repeat = |other: &[u16; record::COLUMNS]| {
            other[record::ARITY] == row[record::ARITY] && other[record::RESULT + 1..] == row[record::RESULT + 1..]
        };
        let params: Vec<_> = signature.iter().skip(1).map(|param| &param.base).collect();
        assert!(!rows.iter().any(is_repeat), "`{name}` is defined twice for {params:?}");
        rows.push(row);
    }

    /// The Rust expression for a `Ty`.
    fn type_expression(&self, declarator: &Declarator) -> String {
        let base = self.base_expression(declarator);
        if !declarator.is_pointer {
            return format!("Ty::Value(Base::{base})");
        }
        let space = SPACES.iter().find(|space| declarator.has(&space.to_lowercase())).unwrap_or(&SPACES[0]);
        let (is_const, is_volatile) = (declarator.has("const"), declarator.has("volatile"));
        format!(
            "Ty::Pointer {{ to: Base::{base}, space: Space::{space}, is_const: {is_const}, is_volatile: {is_volatile} }}"
        )
    }

    fn base_expression(&self, declarator: &Declarator) -> String {
        let name = match declarator.base.as_str() {
            "void" => return "Void".into(),
            "sampler_t" => return "Sampler".into(),
            "event_t" => return "Event".into(),
            "size_t" => "ulong",
            other => other,
        };
        if let Some(kind) = IMAGES.iter().find(|kind| name.replace('_', "") == kind.to_lowercase() + "t") {
            let (_, access) = ACCESSES.iter().find(|(word, _)| declarator.has(word)).unwrap_or(&ACCESSES[0]);
            return format!("Image(ImageKind::{kind}, ImageAccess::{access})");
        }
        let scalar = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let element = ELEMENTS.iter().find(|element| element.to_lowercase() == scalar);
        let element = element.unwrap_or_else(|| panic!("`{name}`, the type of `{}`, is unknown", declarator.name));
        format!("Number(Element::{element}, {})", name[scalar.len()..].parse().unwrap_or(1))
    }

    fn write(mut self, folder: &Path) {
        let (mut records, mut names) = (Vec::new(), Vec::new());
        for (name, rows) in &self.names {
            let (start, first) = (self.text.len(), records.len());
            self.text += name;
            records.extend_from_slice(rows);
            names.push([start, self.text.len(), first, records.len()]);
        }
        let records: Vec<u8> = records.into_iter().flatten().flat_map(u16::to_le_bytes).collect();
        let entries: Vec<_> = self.entries.iter().map(|range| [range.start, range.end]).collect();
        let mut types: Vec<_> = self.types.into_iter().collect();
        types.sort_by_key(|&(_, index)| index);
        let types: Vec<_> = types.into_iter().map(|(ty, _)| ty).collect();
        let tables = format!(
            "static NAMES: &[[u32; 4]] = &{names:?};\nstatic ENTRIES: &[[u32; 2]] = &{entries:?};\n\
             static TYPES: &[Ty] = &[{}];\n",
            types.join(",\n"),
        );
        for (file, bytes) in [("txt", self.text.as_bytes()), ("bin", &records), ("rs", tables.as_bytes())] {
            fs::write(folder.join("library").with_extension(file), bytes).expect("OUT_DIR is writable");
        }
    }
}

/// The signatures that `each` adds to a scalar one.
fn lane_by_lane<'a>(scalar: &[Declarator<'a>], broadcast: &[&str]) -> Vec<Vec<Declarator<'a>>> {
    let has_output = scalar.iter().any(|declarator| declarator.is_pointer);
    let spaces = if has_output { &["private", "global", "local"][..] } else { &["private"] };
    let mut signatures = Vec::new();
    for width in ["", "2", "3", "4", "8", "16"] {
        let kept = if width.is_empty() || broadcast.is_empty() { &[&[][..]][..] } else { &[&[][..], broadcast] };
        for &space in spaces.iter().filter(|&&space| (width, space) != ("", "private")) {
            for kept in kept {
                let widen = |declarator: &Declarator<'a>| Declarator {
                    qualifiers: vec![space],
                    base: declarator.base.clone() + if kept.contains(&declarator.name) { "" } else { width },
                    ..*declarator
                };
                signatures.push(scalar.iter().map(widen).collect());
            }
        }
    }
    signatures
}
