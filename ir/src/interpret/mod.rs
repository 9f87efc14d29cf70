//! The reference interpreter: what verified IR means, at any stage, with every memory access checked.
//!
//! Groups run one after another, and so do a group's work-items, each as far as its next barrier. Memory that nothing
//! wrote, and every undefined value, holds a fixed pattern that is not zero.

mod item;
mod memory;
mod ops;

use cranelift_entity::{PrimaryMap, SecondaryMap};

use self::item::{Item, Layout};
use self::memory::{Memory, UNDEFINED};
use crate::{FunctionId, GlobalId, Kernel, Module, ParamKind, Query, Space, Type, abi};

/// What the program did that is not defined, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Fault(String);

/// Unused dimensions have an offset of 0 and sizes of 1. `local` divides `global`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
}

impl Grid {
    pub fn linear(global: u64, local: u64) -> Self {
        Self { dimensions: 1, offset: [0; 3], global: [global, 1, 1], local: [local, 1, 1] }
    }

    fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|dimension| self.global[dimension] / self.local[dimension])
    }

    fn query(&self, query: Query, dimension: usize, group: [u64; 3], local: [u64; 3]) -> u64 {
        match query {
            Query::GlobalId => self.offset[dimension] + group[dimension] * self.local[dimension] + local[dimension],
            Query::LocalId => local[dimension],
            Query::GroupId => group[dimension],
            Query::GlobalSize => self.global[dimension],
            Query::LocalSize | Query::EnqueuedLocalSize => self.local[dimension],
            Query::GroupCount => self.groups()[dimension],
            Query::GlobalOffset => self.offset[dimension],
            Query::Dimensions => self.dimensions.into(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// A scalar, vector, struct or sampler.
    Bytes(&'a [u8]),
    /// An address from [`Interpreter::add_buffer`], with any offset, or 0.
    Buffer(u64),
    /// The size of a `local` pointer's memory.
    Local(u64),
    /// Its `data` is an address, as for `Buffer`.
    Image(abi::Image),
}

/// One call of `printf`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Printed {
    pub format: Vec<u8>,
    /// Each argument's kind, from [`abi::PrintArgument`], and its lanes. A string's lanes are its characters.
    pub arguments: Vec<(u32, Vec<u64>)>,
}

pub struct Interpreter<'m> {
    /// Whether the machine has a fused multiply-add, which `HasFma` reports and `MulAdd` then is.
    pub fuse: bool,
    /// Whether operations follow [`crate::eval::flushing_lane`]. A launch sets this as its kernel says.
    pub flushes_denormals: bool,
    /// Runs groups and work-items last to first. A kernel whose results then change has a race.
    pub reverse: bool,
    /// How many more blocks may be entered before a fault stops the program.
    pub fuel: u64,
    /// Stands in for `CallHost`, whose operands it takes.
    pub host: Option<fn(&[u64]) -> u64>,
    pub printed: Vec<Printed>,
    module: &'m Module,
    memory: Memory,
    globals: PrimaryMap<GlobalId, u64>,
    layouts: SecondaryMap<FunctionId, Option<std::rc::Rc<Layout>>>,
    grid: Grid,
    group: [u64; 3],
}

impl<'m> Interpreter<'m> {
    pub fn new(module: &'m Module) -> Self {
        let mut memory = Memory::default();
        let globals = memory.add_globals(module);
        Self {
            fuse: false,
            flushes_denormals: false,
            reverse: false,
            fuel: u64::MAX,
            host: None,
            printed: Vec::new(),
            module,
            memory,
            globals,
            layouts: SecondaryMap::new(),
            grid: Grid::linear(1, 1),
            group: [0; 3],
        }
    }

    /// Makes global memory with these contents, and gives its address.
    pub fn add_buffer(&mut self, bytes: impl Into<Vec<u8>>) -> u64 {
        self.memory.add(Some(Space::Global), bytes.into())
    }

    /// Makes global memory, of up to 512 GiB, in which only these parts may be touched, and gives its address. Each part
    /// is an offset and the bytes that are there.
    pub fn add_sparse_buffer(&mut self, parts: impl IntoIterator<Item = (u64, Vec<u8>)>) -> u64 {
        self.memory.add_sparse(parts.into_iter().collect())
    }

    /// The contents of the buffer, or of the part of a sparse one, that starts at `address`.
    pub fn buffer(&self, address: u64) -> &[u8] {
        self.memory.contents(address)
    }

    /// Calls any function, as the only work-item of a launch. A value is its lanes.
    pub fn call(&mut self, function: FunctionId, arguments: &[&[u64]]) -> Result<Vec<u64>, Fault> {
        (self.grid, self.group) = (Grid::linear(1, 1), [0; 3]);
        let mut item = Item::new(self, function, &arguments.concat(), [0; 3])?;
        while !item.is_finished() {
            item.run_to_barrier(self)?;
        }
        Ok(item.into_result())
    }

    pub fn launch(&mut self, kernel: &Kernel, grid: &Grid, arguments: &[Argument]) -> Result<(), Fault> {
        if arguments.len() != kernel.params.len() {
            return Err(Fault(format!("{} takes {} arguments", kernel.name, kernel.params.len())));
        }
        let function = &self.module.functions[kernel.function];
        let mut lanes = Vec::new();
        for ((param, ty), &argument) in kernel.params.iter().zip(function.types(function.params())).zip(arguments) {
            let argument = self.pass(param.kind, ty, argument);
            lanes.extend(argument.ok_or_else(|| Fault(format!("the argument for {} is of another kind", param.name)))?);
        }
        (self.grid, self.flushes_denormals) = (*grid, kernel.flushes_denormals);
        for group in self.ids(grid.groups()) {
            self.group = group;
            self.run_group(kernel.function, &lanes)?;
        }
        Ok(())
    }

    fn pass(&mut self, kind: ParamKind, ty: Type, argument: Argument) -> Option<Vec<u64>> {
        let address = match (kind, argument) {
            (ParamKind::Value { .. } | ParamKind::Sampler, Argument::Bytes(bytes)) => {
                return Some(memory::decode(ty.scalar, bytes.get(..ty.bytes() as usize)?).collect());
            }
            (ParamKind::Aggregate { .. }, Argument::Bytes(bytes)) => self.memory.add(None, bytes.into()),
            (ParamKind::Pointer(Space::Local), Argument::Local(bytes)) => {
                self.memory.add_undefined(Space::Local, bytes)
            }
            (ParamKind::Pointer(Space::Global | Space::Constant), Argument::Buffer(address)) => address,
            (ParamKind::Image(..), Argument::Image(image)) => {
                self.memory.add(Some(Space::Constant), image_bytes(image))
            }
            _ => return None,
        };
        Some(vec![address])
    }

    /// Every id within `sizes`, in the order that they run.
    fn ids(&self, [x, y, z]: [u64; 3]) -> impl Iterator<Item = [u64; 3]> + use<> {
        let (count, reverse) = (x * y * z, self.reverse);
        (0..count).map(move |n| if reverse { count - 1 - n } else { n }).map(move |n| [n % x, n / x % y, n / x / y])
    }

    fn run_group(&mut self, function: FunctionId, arguments: &[u64]) -> Result<(), Fault> {
        self.memory.forget_local();
        let (mut waiting, mut any_finished) = (Vec::new(), false);
        for id in self.ids(self.grid.local) {
            let mut item = Item::new(self, function, arguments, id)?;
            item.run_to_barrier(self)?;
            if item.is_finished() { any_finished = true } else { waiting.push(item) }
        }
        while let Some(first) = waiting.first() {
            if any_finished || !waiting.iter().all(|item| item.is_level_with(first)) {
                return Err(Fault(format!("only part of group {:?} reaches a barrier", self.group)));
            }
            waiting.iter_mut().try_for_each(|item| item.run_to_barrier(self))?;
            any_finished = waiting.iter().any(Item::is_finished);
            waiting.retain(|item| !item.is_finished());
        }
        Ok(())
    }
}

fn image_bytes(image: abi::Image) -> Vec<u8> {
    let abi::Image { data, row_pitch, slice_pitch, width, height, depth, layers, .. } = image;
    let words =
        [width, height, depth, layers, image.channel_order, image.channel_type, image.pixel_bytes, image.is_small];
    [[data, row_pitch, slice_pitch].map(u64::to_le_bytes).concat(), words.map(u32::to_le_bytes).concat()].concat()
}

fn undefined_lane(ty: Type) -> u64 {
    u64::from_le_bytes([UNDEFINED; 8]) & ty.scalar.ones()
}
