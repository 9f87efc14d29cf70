//! A kernel with everything needed to launch it.

use std::fmt;

use davit_ir::interpret::Grid;

#[derive(Clone, Debug)]
pub enum Value {
    Bytes(Vec<u8>),
    /// An index into [`Case::buffers`].
    Buffer(usize),
    Local(u64),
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
    pub contents: Vec<u8>,
}

/// The launches of the kernel `k` run in order, and every buffer's final contents are the result.
#[derive(Clone, Debug)]
pub struct Case {
    pub source: String,
    pub options: &'static str,
    pub buffers: Vec<Buffer>,
    pub launches: Vec<Launch>,
}

pub type Contents = Vec<Vec<u8>>;

impl Case {
    /// Describes the first element in which two results differ.
    pub fn difference(&self, expected: &Contents, actual: &Contents) -> Option<String> {
        self.buffers.iter().zip(expected.iter().zip(actual)).find_map(|(buffer, (expected, actual))| {
            let pairs = expected.chunks(buffer.element_bytes).zip(actual.chunks(buffer.element_bytes));
            let mut wrong = pairs.enumerate().filter(|(_, (expected, actual))| expected != actual);
            let (index, (expected, actual)) = wrong.next()?;
            let (name, others) = (&buffer.name, wrong.count());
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
        for Launch { grid, any_local_size, arguments } in &self.launches {
            let used = ..grid.dimensions as usize;
            let local = if *any_local_size { "any".into() } else { format!("{:?}", &grid.local[used]) };
            let describe = |argument: &Value| match argument {
                Value::Bytes(bytes) => hex(bytes),
                Value::Buffer(index) => self.buffers[*index].name.clone(),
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
