//! Where a kernel's arguments and the globals that it uses are in memory.

use davit_ir::{Global, GlobalId, Kernel, Module, Op, ParamKind, Space, abi};
use rustc_hash::FxHashMap;

use crate::group::MAX_FRAME_BYTES;
use crate::memory::Aligned;
use crate::opt::inline::reachable;
use crate::{Error, MAX_VARIABLE_BYTES};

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
    data_bytes: u64,
    /// Whether the program has variables. Then all its kernels have all its data, laid out alike, and share one copy.
    pub shares_data: bool,
    /// The most that any global needs.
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
        None => Layout::of_program(module).check_data(),
    }
}

impl Layout {
    /// What is the same for every kernel.
    fn of_program(module: &Module) -> Self {
        let shares_data = module.globals.values().any(|global| global.space == Space::Global);
        let mut layout = Self { align: 8, argument_align: 8, shares_data, ..Self::default() };
        for (id, global) in module.globals.iter().filter(|(_, global)| shares_data && global.space != Space::Local) {
            layout.place(id, global);
        }
        layout
    }

    pub fn new(module: &Module, kernel: &Kernel) -> Self {
        let mut layout = Self::of_program(module);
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
        while let Some(id) = pending.pop() {
            if !layout.globals.contains_key(&id) {
                layout.place(id, &module.globals[id]);
                pending.extend(module.globals[id].relocations.iter().map(|relocation| relocation.target));
            }
        }
        layout
    }

    fn place(&mut self, id: GlobalId, global: &Global) {
        let used = if global.space == Space::Local { &mut self.local_bytes } else { &mut self.data_bytes };
        // Arrays start on a cache line, so that vectors of their elements straddle none.
        let align = u64::from(global.align).max(if global.bytes >= 64 { 64 } else { 1 });
        let offset = used.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        (*used, self.align) = (offset.saturating_add(global.bytes), self.align.max(align));
        self.globals.insert(id, (global.space, offset));
    }

    fn check_data(&self) -> Result<(), Error> {
        if self.data_bytes > MAX_FRAME_BYTES {
            return Err(Error::TooLarge("it has more than 1 GiB of constants and program-scope variables".into()));
        }
        Ok(())
    }

    /// A new copy of the data, as it is before any kernel runs.
    pub fn data(&self, module: &Module) -> Result<Aligned, Error> {
        self.check_data()?;
        let mut memory = Aligned::zeroed(self.data_bytes as usize, self.align as usize)?;
        let base = memory.start() as u64;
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
