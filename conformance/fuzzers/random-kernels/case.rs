//! A kernel with everything needed to launch it.

use std::fmt;

use davit_ir::interpret::Grid;

#[derive(Clone, Debug)]
pub enum Value {
    Bytes(Vec<u8>),
    /// An index into [`Case::buffers`].
    Buffer(usize),
    /// A pointer to shared virtual memory: into an allocation, or else into the host's own memory, of unknown extent.
    Shared {
        target: Pointer,
        is_allocation: bool,
    },
    /// The bytes of a pointer, for an integer or a struct.
    Address(Pointer),
    /// A buffer that holds two copies of a pointer.
    Table(Pointer),
    Local(u64),
}

#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    /// An index into [`Case::buffers`].
    pub buffer: usize,
    pub offset: usize,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub grid: Grid,
    /// Whether the local size is left to the driver. The kernel's results then do not depend on it.
    pub any_local_size: bool,
    pub arguments: Vec<Value>,
}

#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: String,
    pub element_bytes: usize,
    pub bytes: usize,
    /// The offset and the contents of each part that the kernel may touch.
    pub parts: Vec<(usize, Vec<u8>)>,
    /// Whether every other buffer is at least 4 GiB away.
    pub is_remote: bool,
}

impl Buffer {
    pub fn whole(name: &str, element_bytes: usize, contents: Vec<u8>) -> Self {
        Self { name: name.into(), element_bytes, bytes: contents.len(), parts: vec![(0, contents)], is_remote: false }
    }
}

/// The launches of the kernel `k` run in order, and every buffer's final contents are the result.
#[derive(Clone, Debug)]
pub struct Case {
    pub source: String,
    pub options: String,
    pub buffers: Vec<Buffer>,
    pub launches: Vec<Launch>,
}

/// The bytes of each part of each buffer.
pub type Contents = Vec<Vec<u8>>;

impl Case {
    /// Describes the first element in which two results differ.
    pub fn difference(&self, expected: &Contents, actual: &Contents) -> Option<String> {
        let parts = self.buffers.iter().flat_map(|buffer| buffer.parts.iter().map(move |(offset, _)| (buffer, offset)));
        parts.zip(expected.iter().zip(actual)).find_map(|((buffer, offset), (expected, actual))| {
            let pairs = expected.chunks(buffer.element_bytes).zip(actual.chunks(buffer.element_bytes));
            let mut wrong = pairs.enumerate().filter(|(_, (expected, actual))| expected != actual);
            let (index, (expected, actual)) = wrong.next()?;
            let (name, index, others) = (&buffer.name, offset / buffer.element_bytes + index, wrong.count());
            Some(format!("{name}[{index}] is {}, not {}, and {others} more differ", hex(actual), hex(expected)))
        })
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().rfold("0x".into(), |text, byte| format!("{text}{byte:02x}"))
}

impl fmt::Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "// {}", self.options)?;
        for Buffer { name, bytes, .. } in self.buffers.iter().filter(|buffer| buffer.parts[0].1.len() < buffer.bytes) {
            writeln!(out, "// {name} is sparse, and has {bytes:#x} bytes")?;
        }
        let place =
            |Pointer { buffer, offset }: &Pointer| format!("{} + {offset:#x} bytes", self.buffers[*buffer].name);
        for Launch { grid, any_local_size, arguments } in &self.launches {
            let used = ..grid.dimensions as usize;
            let local = if *any_local_size { "any".into() } else { format!("{:?}", &grid.local[used]) };
            let describe = |argument: &Value| match argument {
                Value::Bytes(bytes) => hex(bytes),
                Value::Buffer(index) => self.buffers[*index].name.clone(),
                Value::Shared { target, is_allocation: true } => format!("SVM {}", place(target)),
                Value::Shared { target, is_allocation: false } => format!("host {}", place(target)),
                Value::Address(target) => format!("address of {}", place(target)),
                Value::Table(target) => format!("table of {}", place(target)),
                Value::Local(bytes) => format!("local {bytes}"),
            };
            let arguments = arguments.iter().map(describe).collect::<Vec<_>>().join(", ");
            writeln!(
                out,
                "// global {:?}, local {local}, offset {:?}: k({arguments})",
                &grid.global[used], &grid.offset[used]
            )?;
        }
        out.write_str(&self.source)
    }
}
