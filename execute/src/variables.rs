//! A program's constants and variables.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cranelift_entity::EntitySet;
use davit_compile::layout::{DataLayout, Layout};
use davit_ir::{GlobalId, Module, Space};

use crate::Error;
use crate::memory::Aligned;

/// Each is filled in when the first kernel that may use it is launched.
#[derive(Clone, Default)]
pub struct Variables(Arc<Data>);

#[derive(Default)]
struct Data {
    layout: OnceLock<DataLayout>,
    memory: Mutex<(Option<Arc<Aligned>>, EntitySet<GlobalId>)>,
}

impl Variables {
    pub fn layout(&self, module: &Module) -> &DataLayout {
        self.0.layout.get_or_init(|| DataLayout::new(module))
    }

    /// The memory, with everything in it that the kernel with this layout uses.
    pub fn memory(&self, module: &Module, layout: &Layout) -> Result<Arc<Aligned>, Error> {
        let data = self.layout(module);
        data.check()?;
        let (memory, filled) = &mut *self.0.memory.lock().unwrap_or_else(PoisonError::into_inner);
        let memory = match memory {
            Some(memory) => memory,
            none => none.insert(Aligned::zeroed(data.bytes as usize, data.align as usize)?.into()),
        };
        for &id in layout.globals.keys().filter(|&&id| module.globals[id].space != Space::Local && filled.insert(id)) {
            let (global, start) = (&module.globals[id], memory.start().wrapping_add(data.offsets[id] as usize));
            // SAFETY: the layout gives these bytes to this global alone, and no kernel that uses it has run.
            let bytes = unsafe { std::slice::from_raw_parts_mut(start, global.bytes as usize) };
            bytes[..global.data.len()].copy_from_slice(&global.data);
            for relocation in &global.relocations {
                let target = memory.start() as u64 + data.offsets[relocation.target];
                let address = target.wrapping_add_signed(relocation.addend);
                bytes[relocation.offset as usize..][..8].copy_from_slice(&address.to_le_bytes());
            }
        }
        Ok(memory.clone())
    }
}
