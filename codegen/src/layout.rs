//! Where a kernel's arguments and the globals that it uses are in memory.

use davit_ir::{GlobalId, Kernel, Module, Op, ParamKind, Space, abi};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::memory::Aligned;
use crate::opt::inline::reachable;

/// The alignment of the largest built-in type.
pub const TYPE_ALIGN: u64 = 128;

#[derive(Default)]
pub struct Layout {
    pub argument_offsets: Vec<usize>,
    pub argument_bytes: usize,
    /// Each one's offset in the memory of its space.
    pub globals: FxHashMap<GlobalId, (Space, u64)>,
    pub local_bytes: u64,
    constant_bytes: u64,
    /// The most that any global or argument needs.
    pub align: u64,
    /// The slots of every function, before optimisation.
    pub private_bytes: u64,
}

impl Layout {
    pub fn new(module: &Module, kernel: &Kernel) -> Self {
        let mut layout = Self { align: 8, ..Self::default() };
        for param in &kernel.params {
            let (bytes, align) = match param.kind {
                ParamKind::Value { bytes } => (bytes as usize, 8),
                ParamKind::Aggregate { bytes, align } => (bytes as usize, align as usize),
                ParamKind::Image(..) => (size_of::<abi::Image>(), 8),
                ParamKind::Pointer(_) | ParamKind::Sampler => (8, 8),
            };
            let offset = layout.argument_bytes.next_multiple_of(align);
            layout.argument_offsets.push(offset);
            (layout.argument_bytes, layout.align) = (offset + bytes, layout.align.max(align as u64));
        }
        let mut pending = Vec::new();
        for function in reachable(module, kernel.function).into_iter().map(|id| &module.functions[id]) {
            layout.private_bytes =
                function.slots.values().fold(layout.private_bytes, |sum, it| sum.saturating_add(it.bytes));
            pending.extend(function.insts().filter_map(|inst| match function[inst].op {
                Op::GlobalAddr(global) => Some(global),
                _ => None,
            }));
        }
        pending.reverse();
        while let Some(id) = pending.pop() {
            let global = &module.globals[id];
            layout.globals.entry(id).or_insert_with(|| {
                let used =
                    if global.space == Space::Local { &mut layout.local_bytes } else { &mut layout.constant_bytes };
                // Arrays start on a cache line, so that vectors of their elements straddle none.
                let align = u64::from(global.align).max(if global.bytes >= 64 { 64 } else { 1 });
                let offset = used.checked_next_multiple_of(align).unwrap_or(u64::MAX);
                (*used, layout.align) = (offset.saturating_add(global.bytes), layout.align.max(align));
                pending.extend(global.relocations.iter().map(|relocation| relocation.target));
                (global.space, offset)
            });
        }
        layout
    }

    /// The kernel's constant memory.
    pub fn constants(&self, module: &Module) -> Result<Aligned, Error> {
        if self.constant_bytes > crate::group::MAX_FRAME_BYTES {
            return Err(Error::TooLarge("it has more than 1 GiB of constants".into()));
        }
        let mut memory = Aligned::zeroed(self.constant_bytes as usize, self.align as usize)?;
        let base = memory.as_ptr() as u64;
        for (&id, &(_, start)) in self.globals.iter().filter(|(_, place)| place.0 != Space::Local) {
            let (global, bytes) = (&module.globals[id], &mut memory[start as usize..]);
            bytes[..global.data.len()].copy_from_slice(&global.data);
            for relocation in &global.relocations {
                let address = (base + self.globals[&relocation.target].1).wrapping_add_signed(relocation.addend);
                bytes[relocation.offset as usize..][..8].copy_from_slice(&address.to_le_bytes());
            }
        }
        Ok(memory)
    }
}
