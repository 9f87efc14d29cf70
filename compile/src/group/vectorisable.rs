//! The copies of a region's code: a fast one for whole chunks, and a narrower one that takes any work-items.

use cranelift_entity::EntitySet;
use davit_ir::{Function, Op, Space, Value};
use rustc_hash::FxHashMap;

use super::spinning::may_spin;
use super::{Hidden, Setting};
use crate::analysis::alias::{Aliases, is_observable, strip_offset};
use crate::analysis::retry::retries;
use crate::vector::coalesce;
use crate::vector::guards::Speculation;
use crate::vector::shapes::{Seeds, Shape, Shapes};
use crate::vector::structure::Structure;
use crate::vector::widen::Source;

/// A region that can be vectorised.
pub struct Vectorisable<'a> {
    pub function: Function,
    pub structure: Structure,
    hidden: Hidden,
    /// What comes out of the loops that lanes run in turn.
    retried: EntitySet<Value>,
    /// The strides of what is in some cells, by offset.
    strides: &'a FxHashMap<i64, i64>,
    setting: Setting<'a>,
}

impl<'a> Vectorisable<'a> {
    /// Fails with the reason.
    pub fn new(
        mut function: Function,
        kernel_params: usize,
        strides: &'a FxHashMap<i64, i64>,
        setting: Setting<'a>,
    ) -> Result<Self, &'static str> {
        let structure = Structure::impose(&mut function)?;
        if setting.sub_group_width.is_none() && may_spin(&function, &structure, setting) {
            return Err("a loop waits on an atomic operation or on volatile memory");
        }
        let (loops, mut retried) = (&structure.loops, EntitySet::new());
        for id in loops.all.keys() {
            if retries(&function, loops, id) {
                retried.extend(function[structure.exit(id)].params.iter().copied());
                // It seldom goes round, so it must not weigh on the estimates as a loop does.
                loops.all[id].blocks.iter().for_each(|&block| function[block].cold = true);
            }
        }
        Ok(Self { hidden: Hidden::at(&function, kernel_params), retried, function, structure, strides, setting })
    }

    pub fn shapes(&self, axis: u8, speculation: Option<&Speculation>) -> Shapes {
        let function = &self.function;
        let given = |value: Value| match function[value].op {
            Op::Param if self.retried.contains(value) => Some(Shape::Varying),
            Op::Param => (value == self.hidden.lane).then_some(Shape::Strided(1)),
            Op::Load(_) => {
                let (base, offset) = strip_offset(function, function[value].args[0]);
                let is_cell = function[base].op == Op::PtrAdd && function[base].args[0] == self.hidden.cells;
                self.strides.get(&offset).filter(|_| is_cell).map(|&stride| Shape::Strided(stride))
            }
            _ => None,
        };
        Shapes::analyse(function, &self.structure, &Seeds { axis: Some(axis), given: &given, speculation })
    }

    /// Joins the accesses that are not consecutive along `axis`.
    pub fn coalesce(&mut self, axis: u8, width: u16) {
        let shapes = self.shapes(axis, Some(&self.speculation(width, true)));
        let aliases = Aliases::new(&self.function, self.setting.memory);
        if coalesce::run(&mut self.function, &shapes, &aliases) {
            crate::opt::dce::run(&mut self.function);
        }
    }

    /// `is_restartable` says that private memory holds nothing from before the region.
    pub fn speculation(&self, width: u16, is_restartable: bool) -> Speculation {
        let is_visible = |inst: Value| match self.function[inst].op {
            Op::Store(access) if access.space == Space::Private => !is_restartable,
            Op::Call(callee) if self.setting.memory.callees[callee].writes_private && !is_restartable => true,
            Op::SubGroup(_) => false,
            op => is_observable(op, self.setting.memory.callees),
        };
        Speculation::new(&self.function, &self.structure, width, is_visible)
    }

    pub fn source<'s>(&'s self, shapes: &'s Shapes) -> Source<'s> {
        Source { function: &self.function, structure: &self.structure, shapes }
    }
}
