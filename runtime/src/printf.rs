//! `printf` in kernels. The C library converts each number, and its `stdout` keeps the order with the host's output.

use std::ffi::{CStr, CString, c_char};
use std::slice;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use davit_execute::Printer;
use davit_ir::abi::{PRINT_POLL, PRINT_TRAP, PrintArgument, Service};
use davit_system::os::{self, Printable};

use crate::family::Member;

/// The most that a field width or a precision may be.
const MAX_FIELD: usize = 1 << 16;

/// One launch's output, which is flushed when this is dropped.
#[derive(Default)]
pub(crate) struct Output {
    is_used: AtomicBool,
    trap: OnceLock<Box<str>>,
    /// A launch that may enqueue has one.
    pub member: Option<Member>,
}

impl Printer for Output {
    unsafe fn print(&self, format: *const u8, arguments: *const u8, count: u32) -> i64 {
        match (Service::of(count), &self.member) {
            (None, _) => {}
            (Some(Service::Clock), _) => return os::now() as i64,
            // SAFETY: the caller promises the service's record, and the kernel vouches for what that points to.
            (Some(service), Some(member)) => return unsafe { member.serve(service, arguments.cast()) },
            (Some(_), None) => return -1,
        }
        if count == PRINT_POLL {
            return 0;
        }
        let (is_trap, count) = (count & PRINT_TRAP != 0, count & !PRINT_TRAP);
        // SAFETY: the caller promises a C string and `count` records, and the kernel vouches for their strings.
        let (format, arguments) = unsafe { (CStr::from_ptr(format.cast()), read_arguments(arguments, count)) };
        let mut text = Vec::new();
        let is_valid = os::with_standard_formats(|| render(format.to_bytes(), &arguments, &mut text));
        if is_trap && self.trap.set(String::from_utf8_lossy(&text).trim_end().into()).is_err() {
            return 0;
        }
        self.is_used.store(true, Ordering::Relaxed);
        if os::write_stdout(&text) && is_valid { 0 } else { -1 }
    }

    #[inline]
    fn trap(&self) -> Option<&str> {
        self.trap.get().map(|text| &**text)
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if *self.is_used.get_mut() {
            os::flush_stdout();
        }
    }
}

/// One lane of an argument.
#[derive(Clone, Copy)]
enum Lane {
    Integer(u64),
    Float(f64),
    /// It is read only if the format says that it is a string.
    Pointer(*const c_char),
}

/// # Safety
/// There are `count` records at `next`, and their strings outlive the result.
unsafe fn read_arguments(mut next: *const u8, count: u32) -> Vec<Vec<Lane>> {
    // SAFETY: each record is a head and then its lanes, as the caller promises.
    let read = |_| unsafe {
        let head = next.cast::<PrintArgument>().read_unaligned();
        let lanes = slice::from_raw_parts(next.add(size_of_val(&head)).cast::<[u8; 8]>(), head.lanes as usize);
        next = lanes.as_ptr_range().end.cast();
        let lane = |bits| match head.kind {
            PrintArgument::FLOAT => Lane::Float(f64::from_bits(bits)),
            PrintArgument::STRING | PrintArgument::POINTER => Lane::Pointer(bits as _),
            _ => Lane::Integer(bits),
        };
        lanes.iter().map(|&bytes| lane(u64::from_ne_bytes(bytes))).collect()
    };
    (0..count).map(read).collect()
}

/// Divides a format into pieces as they were written, each with what it is.
fn pieces(mut format: &[u8]) -> impl Iterator<Item = (&[u8], Piece<'_>)> {
    std::iter::from_fn(move || {
        let start = format;
        let piece = match format {
            [] => return None,
            [b'%', b'%', rest @ ..] => {
                format = rest;
                return Some((&start[1..2], Piece::Text));
            }
            [b'%', rest @ ..] => {
                format = rest;
                Conversion::parse(&mut format).map_or(Piece::Malformed, Piece::Conversion)
            }
            _ => {
                take_while(&mut format, |byte| byte != b'%');
                Piece::Text
            }
        };
        Some((&start[..start.len() - format.len()], piece))
    })
}

enum Piece<'a> {
    Text,
    /// It takes the next argument.
    Conversion(Conversion<'a>),
    Malformed,
}

/// For each argument that a format takes, the most bytes that are read from where it points.
pub(crate) fn strings_in(format: &[u8]) -> Vec<usize> {
    let reach = |(_, piece)| match piece {
        Piece::Conversion(Conversion { specifier: b's', precision, .. }) => Some(precision.unwrap_or(usize::MAX)),
        Piece::Conversion(_) => Some(0),
        Piece::Text | Piece::Malformed => None,
    };
    pieces(format).filter_map(reach).collect()
}

/// Gives whether every conversion was valid. One that is not is printed as it was written.
fn render(format: &[u8], arguments: &[Vec<Lane>], text: &mut Vec<u8>) -> bool {
    let (mut arguments, mut is_valid) = (arguments.iter(), true);
    for (written, piece) in pieces(format) {
        let converted = match &piece {
            Piece::Conversion(conversion) => arguments.next().and_then(|lanes| conversion.apply(lanes)),
            Piece::Text | Piece::Malformed => None,
        };
        is_valid &= converted.is_some() || matches!(piece, Piece::Text);
        text.extend(converted.as_deref().unwrap_or(written));
    }
    is_valid
}

fn take_while<'a>(text: &mut &'a [u8], accept: impl Fn(u8) -> bool) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|&&byte| accept(byte)).count());
    *text = rest;
    taken
}

/// Reads the digits at the start, where none means 0.
fn take_number(text: &mut &[u8]) -> Option<usize> {
    take_while(text, |byte| byte.is_ascii_digit()).iter().try_fold(0, |number, digit| {
        Some(number * 10 + usize::from(digit - b'0')).filter(|&number| number <= MAX_FIELD)
    })
}

struct Conversion<'a> {
    /// The flags, field width and precision, which mean what they do in C.
    style: &'a [u8],
    precision: Option<usize>,
    lanes: usize,
    /// The width of an integer.
    bits: u32,
    specifier: u8,
}

impl<'a> Conversion<'a> {
    /// Reads what follows a `%`.
    fn parse(format: &mut &'a [u8]) -> Option<Self> {
        let start = *format;
        take_while(format, |byte| b"-+ #0".contains(&byte));
        take_number(format)?;
        let precision = take_marked_number(format, b'.')?;
        let style = &start[..start.len() - format.len()];
        let lanes = take_marked_number(format, b'v')?.unwrap_or(1);
        let bits = match take_while(format, |byte| b"hlztj".contains(&byte)) {
            b"hh" => 8,
            b"h" => 16,
            b"" | b"hl" => 32,
            b"l" | b"ll" | b"z" | b"t" | b"j" => 64,
            _ => return None,
        };
        Some(Self { style, precision, lanes, bits, specifier: *format.split_off_first()? })
    }

    fn apply(&self, lanes: &[Lane]) -> Option<Vec<u8>> {
        let converted = lanes.get(..self.lanes)?.iter().map(|&lane| self.convert(lane));
        Some(converted.collect::<Option<Vec<_>>>()?.join(&b','))
    }

    fn convert(&self, lane: Lane) -> Option<Vec<u8>> {
        let is_integer = b"diouxX".contains(&self.specifier);
        let lane = match lane {
            Lane::Pointer(address) if !b"ps".contains(&self.specifier) => Lane::Integer(address as u64),
            lane => lane,
        };
        let unused = 64 - self.bits;
        let value = match (self.specifier, lane) {
            (b'd' | b'i', Lane::Integer(x)) => Printable::LongLong(((x << unused) as i64 >> unused) as u64),
            (_, Lane::Integer(x)) if is_integer => Printable::LongLong(x << unused >> unused),
            (b'c', Lane::Integer(x)) => Printable::Int(x as i32),
            (b'p', Lane::Integer(x)) => Printable::Pointer(x as _),
            (b's', Lane::Pointer(x)) if x.is_null() => Printable::Pointer(c"(null)".as_ptr()),
            (b'p' | b's', Lane::Pointer(x)) => Printable::Pointer(x),
            (specifier, Lane::Float(x)) if b"aAeEfFgG".contains(&specifier) => Printable::Double(x),
            _ => return None,
        };
        let length: &[u8] = if is_integer { b"ll" } else { b"" };
        let format = CString::new([b"%", self.style, length, &[self.specifier]].concat()).ok()?;
        // SAFETY: `format` is one conversion, and `value` has the type that it asks for. Only `read_arguments` makes a
        // pointer lane, and its caller vouches for the strings.
        unsafe { os::format_value(&format, value) }
    }
}

/// The inner option is whether the mark is there.
fn take_marked_number(text: &mut &[u8], mark: u8) -> Option<Option<usize>> {
    let Some(rest) = text.strip_prefix(&[mark]) else { return Some(None) };
    *text = rest;
    take_number(text).map(Some)
}
