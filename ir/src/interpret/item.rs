//! One work-item: its call stack and its control flow.

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::PrimaryMap;

use super::memory::Checked;
use super::{Fault, Interpreter, undefined_lane};
use crate::text::Printer;
use crate::{Block, Function, FunctionId, Linkage, Op, Slot, Space, Terminator, Value};

/// Where a function keeps each value's lanes, and what they hold when it starts.
pub(super) struct Layout {
    places: PrimaryMap<Value, Range<usize>>,
    initial: Vec<u64>,
}

impl Layout {
    fn new(function: &Function) -> Self {
        let (mut places, mut initial) = (PrimaryMap::new(), Vec::new());
        for (value, inst) in &function.values {
            let start = initial.len();
            initial.extend(function.as_constant_lanes(value).unwrap_or_default());
            initial.resize(start + usize::from(inst.ty.lanes), undefined_lane(inst.ty));
            places.push(start..initial.len());
        }
        Self { places, initial }
    }
}

pub(super) struct Frame<'m> {
    pub function: &'m Function,
    pub slots: PrimaryMap<Slot, u64>,
    layout: Rc<Layout>,
    lanes: Vec<u64>,
    block: Block,
    /// How many of the block's instructions have started.
    position: usize,
}

impl<'m> Frame<'m> {
    fn new(interpreter: &mut Interpreter<'m>, id: FunctionId, arguments: &[u64]) -> Checked<Self> {
        let function = &interpreter.module.functions[id];
        let lanes: usize = function.types(function.params()).map(|ty| usize::from(ty.lanes)).sum();
        if function.linkage == Linkage::Imported || lanes != arguments.len() {
            return Err(format!("{} is not defined for these arguments", function.name));
        }
        let layout = interpreter.layouts[id].get_or_insert_with(|| Rc::new(Layout::new(function))).clone();
        let slots = function.slots.values().map(|slot| interpreter.memory.add_undefined(Space::Private, slot.bytes));
        let (slots, lanes) = (slots.collect(), layout.initial.clone());
        let mut frame = Self { function, slots, layout, lanes, block: Function::ENTRY, position: 0 };
        frame.set_all(function.params(), arguments);
        Ok(frame)
    }

    pub fn get(&self, value: Value) -> &[u64] {
        &self.lanes[self.layout.places[value].clone()]
    }

    /// Appends the values' lanes.
    pub fn get_all(&self, values: &[Value], lanes: &mut Vec<u64>) {
        values.iter().for_each(|&value| lanes.extend(self.get(value)));
    }

    fn set_all(&mut self, values: &[Value], mut lanes: &[u64]) {
        for &value in values {
            let place = &mut self.lanes[self.layout.places[value].clone()];
            let (own, rest) = lanes.split_at(place.len());
            place.copy_from_slice(own);
            lanes = rest;
        }
    }

    fn current(&self) -> Option<Value> {
        self.function[self.block].insts.get(self.position.checked_sub(1)?).copied()
    }
}

pub(super) struct Item<'m> {
    id: [u64; 3],
    stack: Vec<Frame<'m>>,
    /// The lanes on their way to a value, and at last the result.
    lanes: Vec<u64>,
}

impl<'m> Item<'m> {
    pub fn new(
        interpreter: &mut Interpreter<'m>,
        function: FunctionId,
        arguments: &[u64],
        id: [u64; 3],
    ) -> Result<Self, Fault> {
        Ok(Self { id, stack: vec![Frame::new(interpreter, function, arguments).map_err(Fault)?], lanes: Vec::new() })
    }

    pub fn is_finished(&self) -> bool {
        self.stack.is_empty()
    }

    pub fn into_result(self) -> Vec<u64> {
        self.lanes
    }

    /// Whether both wait at the same barrier, by way of the same calls.
    pub fn is_level_with(&self, other: &Self) -> bool {
        self.stack.iter().map(Frame::current).eq(other.stack.iter().map(Frame::current))
    }

    /// Runs until the work-item has reached a barrier or finished.
    pub fn run_to_barrier(&mut self, interpreter: &mut Interpreter<'m>) -> Result<(), Fault> {
        self.run(interpreter).map_err(|message| {
            let frame = &self.stack[self.stack.len() - 1];
            let printer = Printer::new(frame.function, true);
            let inst = frame.current().map(|value| format!(" `{}`", printer.inst(value))).unwrap_or_default();
            let (name, block, id, group) = (&frame.function.name, frame.block, self.id, interpreter.group);
            Fault(format!("{message}, in {name} at {block}{inst}, work-item {id:?} of group {group:?}"))
        })
    }

    fn run(&mut self, interpreter: &mut Interpreter<'m>) -> Checked<()> {
        while let Some(frame) = self.stack.last_mut() {
            self.lanes.clear();
            frame.position += 1;
            let Some(value) = frame.current() else {
                self.leave_block(interpreter)?;
                continue;
            };
            let inst = &frame.function[value];
            match inst.op {
                Op::Barrier => break,
                Op::Call(callee) => {
                    frame.get_all(&inst.args, &mut self.lanes);
                    self.stack.push(Frame::new(interpreter, callee, &self.lanes)?);
                }
                _ => {
                    interpreter.execute(frame, self.id, inst, &mut self.lanes)?;
                    frame.set_all(&[value], &self.lanes);
                }
            }
        }
        Ok(())
    }

    fn leave_block(&mut self, interpreter: &mut Interpreter) -> Checked<()> {
        interpreter.fuel = interpreter.fuel.checked_sub(1).ok_or("the fuel ran out")?;
        let top = self.stack.len() - 1;
        let frame = &mut self.stack[top];
        let edge = match &frame.function[frame.block].terminator {
            Terminator::Jump(edge) => edge,
            Terminator::Branch(on, edges) => &edges[usize::from(frame.get(*on) == [0])],
            Terminator::Switch { on, cases, edges } => {
                &edges[cases.iter().position(|&case| frame.get(*on) == [case]).unwrap_or(cases.len())]
            }
            Terminator::Unreachable => return Err("unreachable code is reached".into()),
            Terminator::Return(result) => {
                frame.get_all(result.as_slice(), &mut self.lanes);
                frame.slots.values().for_each(|&address| interpreter.memory.remove(address));
                self.stack.pop();
                if let Some(caller) = self.stack.last_mut() {
                    caller.set_all(caller.current().as_slice(), &self.lanes);
                }
                return Ok(());
            }
        };
        frame.get_all(&edge.args, &mut self.lanes);
        frame.set_all(&frame.function[edge.to].params, &self.lanes);
        (frame.block, frame.position) = (edge.to, 0);
        Ok(())
    }
}
