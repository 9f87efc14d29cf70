//! An entry's header, and the instances that it stands for. The build script uses this file too.

const SIGNED: &[&str] = &["char", "short", "int", "long"];
const UNSIGNED: &[&str] = &["uchar", "ushort", "uint", "ulong"];

const LISTS: &[(&str, &[&str])] = &[
    ("signed", SIGNED),
    ("unsigned", UNSIGNED),
    ("integers", &["signed", "unsigned"]),
    ("floats", &["float", "double"]),
    ("reals", &["floats", "half"]),
    ("numbers", &["integers", "reals"]),
    ("vectors", &["2", "3", "4", "8", "16"]),
    ("widths", &["_", "vectors"]),
    ("broadcasts", &["_/_", "2/2", "3/3", "4/4", "8/8", "16/16", "2/_", "3/_", "4/_", "8/_", "16/_"]),
    (
        "narrowing",
        &["float/int", "float/uint", "float/long", "float/ulong", "float/double", "double/long", "double/ulong"],
    ),
    ("accesses", &["read_only", "write_only", "read_write"]),
    ("colours", &["f/float/float", "i/int/int", "ui/uint/uint", "h/float/half"]),
    ("planes", &["2d", "2d_array", "2d_depth", "2d_array_depth"]),
    ("writable", &["global", "local", "private"]),
    ("spaces", &["writable", "constant"]),
    ("combinations", &["add/numbers", "mul/numbers", "min/numbers", "max/numbers", "bitwise"]),
    ("bitwise", &["and/integers", "or/integers", "xor/integers"]),
    ("blocks", &["_/uint", "_ui/uint", "_uc/uchar", "_us/ushort", "_ul/ulong"]),
];

const PROPERTIES: [&str; 5] = ["signed", "unsigned", "bits", "min", "max"];

const TYPES: &[(&str, [&str; 5])] = &[
    ("char", ["char", "uchar", "8", "CHAR_MIN", "CHAR_MAX"]),
    ("uchar", ["char", "uchar", "8", "0", "UCHAR_MAX"]),
    ("short", ["short", "ushort", "16", "SHRT_MIN", "SHRT_MAX"]),
    ("ushort", ["short", "ushort", "16", "0", "USHRT_MAX"]),
    ("int", ["int", "uint", "32", "INT_MIN", "INT_MAX"]),
    ("uint", ["int", "uint", "32", "0", "UINT_MAX"]),
    ("long", ["long", "ulong", "64", "LONG_MIN", "LONG_MAX"]),
    ("ulong", ["long", "ulong", "64", "0", "ULONG_MAX"]),
    ("half", ["short", "ushort", "16", "HALF_MIN", "HALF_MAX"]),
    ("float", ["int", "uint", "32", "FLT_MIN", "FLT_MAX"]),
    ("double", ["long", "ulong", "64", "DBL_MIN", "DBL_MAX"]),
];

/// Values that are separated by `/`, as their variables are, and then the last.
type Row<'a> = (&'a str, &'a str);

enum Values<'a> {
    Listed(Vec<Row<'a>>),
    Property { of: &'a str, property: &'a str },
}

pub struct Header<'a> {
    variables: Vec<(&'a str, Values<'a>)>,
    pub each: bool,
    pub broadcast: Vec<&'a str>,
}

impl<'a> Header<'a> {
    /// Reads what follows `//@`.
    pub fn parse(line: &'a str) -> Self {
        let mut header = Self { variables: Vec::new(), each: false, broadcast: Vec::new() };
        for word in line.split_whitespace() {
            match word.split_once('=') {
                Some(("broadcast", names)) => header.broadcast.extend(names.split(',')),
                Some((names, values)) => header.variables.push((names, Values::parse(values))),
                None => {
                    assert_eq!(word, "each", "unknown word in the header `{line}`");
                    header.each = true;
                }
            }
        }
        header
    }

    /// The variables' values in one instance, or `None` past the last.
    pub fn instance(&self, mut index: usize) -> Option<Bindings<'a>> {
        let mut bindings = Bindings([None; 26]);
        for (names, values) in &self.variables {
            let (first, last) = match *values {
                Values::Listed(ref rows) => {
                    let row = rows[index % rows.len()];
                    index /= rows.len();
                    row
                }
                Values::Property { property: "truth", .. } if bindings.get("N").is_empty() => ("", "int"),
                Values::Property { of, property: "truth" } => ("", property_of(bindings.get(of), "signed")),
                Values::Property { of, property } => ("", property_of(bindings.get(of), property)),
            };
            for (name, value) in names.split('/').zip(first.split_terminator('/').chain([last])) {
                bindings.0[letter(name)] = Some(if value == "_" { "" } else { value });
            }
        }
        (index == 0).then_some(bindings)
    }
}

impl<'a> Values<'a> {
    fn parse(text: &'a str) -> Self {
        if let [b'A'..=b'Z', b'.', ..] = text.as_bytes() {
            return Self::Property { of: &text[..1], property: &text[2..] };
        }
        let mut rows = Vec::new();
        text.split(',').for_each(|item| add_rows("", item, &mut rows));
        Self::Listed(rows)
    }
}

/// The last value of a row may name a list.
fn add_rows<'a>(first: &'a str, item: &'a str, rows: &mut Vec<Row<'a>>) {
    let (first, last) = item.rsplit_once('/').unwrap_or((first, item));
    match LISTS.iter().find(|(name, _)| *name == last) {
        Some((_, items)) => items.iter().for_each(|item| add_rows(first, item, rows)),
        None => rows.push((first, last)),
    }
}

fn property_of<'a>(value: &'a str, property: &str) -> &'a str {
    match property {
        "lanes" => return if value.is_empty() { "1" } else { value },
        "real" => return if matches!(value, "half" | "float" | "double") { "1" } else { "0" },
        _ => {}
    }
    let column = PROPERTIES.iter().position(|&name| name == property);
    let row = TYPES.iter().find(|(name, _)| *name == value);
    row.zip(column).map(|((_, row), column)| row[column]).unwrap_or_else(|| panic!("`{value}` has no `{property}`"))
}

fn letter(name: &str) -> usize {
    match name.as_bytes().first() {
        Some(letter @ b'A'..=b'Z') => usize::from(letter - b'A'),
        _ => panic!("`{name}` does not start with a variable"),
    }
}

pub struct Bindings<'a>([Option<&'a str>; 26]);

impl<'a> Bindings<'a> {
    fn get(&self, name: &str) -> &'a str {
        self.0[letter(name)].unwrap_or_else(|| panic!("the header does not define `${name}`"))
    }

    pub fn substitute(&self, text: &str) -> String {
        let mut pieces = text.split('$');
        let mut result = String::with_capacity(text.len() * 2);
        result.extend(pieces.next());
        for piece in pieces {
            result.extend([self.get(piece), &piece[1..]]);
        }
        result
    }
}

/// The columns of a record in the index of overloads, each a little-endian `u16`.
pub mod record {
    pub const ENTRY: usize = 0;
    pub const INSTANCE: usize = 1;
    /// One of the kinds below.
    pub const KIND: usize = 2;
    pub const ARITY: usize = 3;
    /// An index into the table of types. The parameters' follow it.
    pub const RESULT: usize = 4;
    pub const COLUMNS: usize = 12;

    pub const FUNCTION: u16 = 0;
    pub const ALIAS: u16 = 1;
    /// An overload that `each` adds.
    pub const LANE_BY_LANE: u16 = 2;
    pub const DECLARATION: u16 = 3;
}
