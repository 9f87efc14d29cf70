//! Where a kernel's arguments and the globals that it uses are in memory.

use std::collections::hash_map::Entry;

use cranelift_entity::SecondaryMap;
use davit_abi::{MAX_FRAME_BYTES, MAX_VARIABLE_BYTES};
use davit_ir::{Global, GlobalId, Kernel, Module, Op, ParamKind, Space, abi};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::analysis::calls::reachable;

/// The alignment of the largest built-in type.
pub const TYPE_ALIGN: u64 = 128;

#[derive(Default)]
pub struct Layout {
    pub argument_offsets: Vec<usize>,
    pub argument_bytes: usize,
    pub argument_align: usize,
    /// Each one's offset in local memory, or else in the data: constants and program-scope variables.
    pub globals: FxHashMap<GlobalId, (Space, u64)>,
    pub local_bytes: u64,
    /// Whether the program has variables. A pointer kept in one may lead any kernel to any of its data.
    pub shares_data: bool,
    /// The most that any local variable needs.
    pub align: u64,
    /// The slots of every function, before optimisation.
    pub private_bytes: u64,
}

/// Refuses program-scope variables that are too large.
pub fn check_variables(module: &Module) -> Result<(), Error> {
    match module.globals.values().find(|global| global.space == Space::Global && global.bytes > MAX_VARIABLE_BYTES) {
        Some(global) => {
            let (name, limit) = (global.name.split('.').next().unwrap_or_default(), MAX_VARIABLE_BYTES >> 20);
            Err(Error::TooLarge(format!("the variable '{name}' has more than {limit} MiB")))
        }
        None => DataLayout::new(module).check(),
    }
}

/// Where `global` starts, after `used` bytes, and its alignment.
fn place(used: u64, global: &Global) -> (u64, u64) {
    // Arrays start on a cache line, so that vectors of their elements straddle none.
    let align = u64::from(global.align).max(if global.bytes >= 64 { 64 } else { 1 });
    (used.checked_next_multiple_of(align).unwrap_or(u64::MAX), align)
}

/// Where a program's constants and variables are. It is the same for all its kernels, which share one copy.
pub struct DataLayout {
    pub offsets: SecondaryMap<GlobalId, u64>,
    pub bytes: u64,
    pub align: u64,
    has_variables: bool,
}

impl DataLayout {
    pub fn new(module: &Module) -> Self {
        let mut data = Self { offsets: SecondaryMap::new(), bytes: 0, align: 8, has_variables: false };
        for (id, global) in module.globals.iter().filter(|(_, global)| global.space != Space::Local) {
            let (offset, align) = place(data.bytes, global);
            (data.offsets[id], data.bytes) = (offset, offset.saturating_add(global.bytes));
            data.align = data.align.max(align);
            data.has_variables |= global.space == Space::Global;
        }
        data
    }

    pub fn check(&self) -> Result<(), Error> {
        if self.bytes > MAX_FRAME_BYTES {
            return Err(Error::TooLarge("it has more than 1 GiB of constants and program-scope variables".into()));
        }
        Ok(())
    }
}

impl Layout {
    pub fn new(module: &Module, kernel: &Kernel) -> Self {
        Self::sharing(module, kernel, &DataLayout::new(module))
    }

    pub fn sharing(module: &Module, kernel: &Kernel, data: &DataLayout) -> Self {
        let mut layout = Self { align: 8, argument_align: 8, shares_data: data.has_variables, ..Self::default() };
        for param in &kernel.params {
            let (bytes, align) = match param.kind {
                ParamKind::Value { bytes } => (bytes as usize, 8),
                ParamKind::Aggregate { bytes, align } => (bytes as usize, align as usize),
                ParamKind::Image(..) => (size_of::<abi::Image>(), 8),
                ParamKind::Pointer(_) | ParamKind::Sampler => (8, 8),
            };
            let offset = layout.argument_bytes.next_multiple_of(align);
            layout.argument_offsets.push(offset);
            (layout.argument_bytes, layout.argument_align) = (offset + bytes, layout.argument_align.max(align));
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
        if layout.shares_data {
            pending.extend(module.globals.keys().filter(|&id| module.globals[id].space != Space::Local));
        }
        while let Some(id) = pending.pop() {
            let (global, Entry::Vacant(entry)) = (&module.globals[id], layout.globals.entry(id)) else { continue };
            let mut offset = data.offsets[id];
            if global.space == Space::Local {
                let align;
                (offset, align) = place(layout.local_bytes, global);
                (layout.local_bytes, layout.align) = (offset.saturating_add(global.bytes), layout.align.max(align));
            }
            entry.insert((global.space, offset));
            pending.extend(global.relocations.iter().map(|relocation| relocation.target));
        }
        layout
    }
}
