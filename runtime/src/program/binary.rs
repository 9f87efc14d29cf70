//! Program binaries. They hold preprocessed source, or SPIR-V as text, so they load on any CPU and in every later
//! release.
//!
//! Version 1, with little-endian numbers:
//!
//! | Bytes | |
//! |---|---|
//! | 8 | `DAVITBIN` |
//! | 4 | the version |
//! | 4 | the `cl_program_binary_type` |
//! | 8 + n, for each unit | a length, and that much text |
//! | 16 | the 128-bit XXH3 hash of all before it |

use std::sync::Arc;

use davit_ir::Module;
use opencl_sys::*;
use xxhash_rust::xxh3::xxh3_128;

use crate::Result;

const MAGIC: &[u8] = b"DAVITBIN";
const VERSION: u32 = 1;

/// One compiled source.
pub(super) struct Unit {
    pub preprocessed: String,
    /// Kept only where a link may want it. It can always be made again.
    pub module: Option<Module>,
}

pub(super) struct Binary {
    /// A `cl_program_binary_type`.
    pub kind: u32,
    pub units: Vec<Arc<Unit>>,
}

impl Binary {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = [MAGIC, &VERSION.to_le_bytes(), &self.kind.to_le_bytes()].concat();
        for unit in &self.units {
            bytes.extend((unit.preprocessed.len() as u64).to_le_bytes());
            bytes.extend(unit.preprocessed.as_bytes());
        }
        bytes.extend(xxh3_128(&bytes).to_le_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        ensure!(!bytes.is_empty(), CL_INVALID_VALUE, "a binary is null or empty");
        let damaged = || error!(CL_INVALID_BINARY, "the binary is damaged");
        let rest = bytes.strip_prefix(MAGIC).ok_or_else(|| error!(CL_INVALID_BINARY, "the binary is not Davit's"))?;
        let version = u32::from_le_bytes(*rest.first_chunk().ok_or_else(damaged)?);
        ensure!(version == VERSION, CL_INVALID_BINARY, "the binary has format version {version}, which is unknown");
        let intact = bytes.split_last_chunk().filter(|(body, sum)| xxh3_128(body).to_le_bytes() == **sum);
        intact.and_then(|(body, _)| Self::contents(body.get(MAGIC.len() + 4..)?)).ok_or_else(damaged)
    }

    fn contents(bytes: &[u8]) -> Option<Self> {
        let (kind, mut rest) = bytes.split_first_chunk()?;
        let mut units = Vec::new();
        while !rest.is_empty() {
            let (length, after) = rest.split_first_chunk()?;
            let (text, after) = after.split_at_checked(usize::from_le_bytes(*length))?;
            units.push(Arc::new(Unit { preprocessed: str::from_utf8(text).ok()?.into(), module: None }));
            rest = after;
        }
        let kinds =
            [CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_PROGRAM_BINARY_TYPE_LIBRARY, CL_PROGRAM_BINARY_TYPE_EXECUTABLE];
        let kind = u32::from_le_bytes(*kind);
        kinds.contains(&kind).then_some(Self { kind, units })
    }
}
