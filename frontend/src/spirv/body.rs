//! The state of one function's translation, and the dispatch of its instructions.

use std::sync::Arc;

use davit_ir::annotations::{Annotations, Meaning, Note, Position};
use davit_ir::debug::{self, Level, Scope, ScopeKind};
use davit_ir::{self as ir, Block, Builder, Space, Value};
use rspirv::spirv::{Op, Word};
use rustc_hash::FxHashMap;

use super::constants::Constant;
use super::declarations::Translator;
use super::reader::{Instruction, unsupported};
use super::types::{Kind, Type};
use super::{Checked, Id, enqueue, require};

pub struct Body<'u, 'm> {
    pub unit: &'u mut Translator<'m>,
    pub function: ir::Function,
    pub block: Block,
    pub values: FxHashMap<Id, Operand>,
    /// The sampler of each sampled image.
    pub samplers: FxHashMap<Id, Operand>,
    /// The vectors read from built-in variables, each with what a dimension past the last gives.
    pub past_last_dimension: FxHashMap<Value, u64>,
    pub annotations: Annotations,
    /// The latest `OpLine`: a file, a line and a column.
    pub line: Option<[Word; 3]>,
    /// For a debugger: the function's scope, its slot for marks, and the block's latest statement.
    scope: Option<ir::ScopeId>,
    scratch: Option<ir::Slot>,
    pub statement: Option<ir::SourcePosition>,
    /// Of the current instruction, in checked mode alone.
    pub position: Option<Position>,
    /// Whether the code is only to be evaluated, for an `OpSpecConstantOp`.
    pub is_constant_expression: bool,
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub ty: Type,
    pub value: Value,
    /// How a built-in is to see its integers.
    pub is_signed: bool,
}

impl Operand {
    pub fn new(ty: Type, value: Value) -> Self {
        Self { ty, value, is_signed: false }
    }

    pub fn signed(self, is_signed: bool) -> Self {
        Self { is_signed, ..self }
    }
}

/// An instruction that has a result.
#[derive(Clone, Copy)]
pub struct Computation<'m> {
    pub op: Op,
    pub ty: Type,
    pub id: Id,
    pub operands: &'m [Word],
}

/// What each family of instructions gives: nothing, for an instruction that is not its own.
pub type Outcome = Checked<Option<Value>>;

impl Builder for Body<'_, '_> {
    fn function(&self) -> &ir::Function {
        &self.function
    }

    fn function_mut(&mut self) -> &mut ir::Function {
        &mut self.function
    }

    fn emit(&mut self, op: ir::Op, ty: ir::Type, args: &[Value]) -> Value {
        let value = ir::Cursor::new(&mut self.function, self.block).emit(op, ty, args);
        let position = self.source_position().unwrap_or_default();
        self.function.set_position(value, position);
        value
    }
}

impl<'u, 'm> Body<'u, 'm> {
    pub fn new(unit: &'u mut Translator<'m>, function: ir::Function) -> Self {
        Self {
            unit,
            function,
            block: ir::Function::ENTRY,
            values: FxHashMap::default(),
            samplers: FxHashMap::default(),
            past_last_dimension: FxHashMap::default(),
            annotations: Annotations::default(),
            line: None,
            scope: None,
            scratch: None,
            statement: None,
            position: None,
            is_constant_expression: false,
        }
    }

    pub fn finish(mut self) -> ir::Function {
        self.function.annotations = self.unit.annotates.then(|| Arc::new(self.annotations));
        self.function
    }

    pub fn operand(&mut self, id: Id) -> Checked<Operand> {
        if let Some(&known) = self.values.get(&id) {
            return Ok(known);
        }
        let (ty, constant) = self.unit.constant(id)?;
        require!(ty != Type::VOID, "%{id} has no value");
        let value = match constant {
            Constant::Undefined | Constant::Zero => self.zero(ty),
            Constant::Lanes(lanes) => self.function.constant_lanes(ty.lowered(), &lanes),
            Constant::Address(global, offset) => {
                let start = self.start_of(global, ty);
                let address = self.ptr_offset(start, offset);
                self.bitcast(ty.lowered(), address)
            }
            Constant::Members(_) => {
                if !self.unit.stored_constants.contains_key(&id) {
                    let data = ir::Global { name: format!("id{id}"), ..self.unit.data(ty, &constant)? };
                    self.unit.stored_constants.insert(id, self.unit.module.globals.push(data));
                }
                let address = self.emit(ir::Op::GlobalAddr(self.unit.stored_constants[&id]), ir::Type::PTR, &[]);
                self.read(ty, Space::Constant.into(), address)
            }
            Constant::BuiltIn(built_in) => {
                let held = self.unit.pointee(ty)?.1;
                let (value, copy) = (self.built_in(built_in, held)?, self.temporary(held));
                self.write(Space::Private.into(), copy, Operand::new(held, value));
                copy
            }
        };
        Ok(Operand::new(ty, value))
    }

    /// The address of a variable, as this type. Only a copy of constant data can be private.
    fn start_of(&mut self, global: ir::GlobalId, pointer: Type) -> Value {
        let start = self.emit(ir::Op::GlobalAddr(global), ir::Type::PTR, &[]);
        let ir::Global { space, bytes, align, .. } = self.unit.module.globals[global];
        let is_private = matches!(pointer.kind, Kind::Pointer(Space::Private | Space::Generic, _));
        if !is_private || space != Space::Constant || self.is_constant_expression {
            return start;
        }
        let slot = self.function.add_slot(bytes, align);
        let copy = self.slot_addr(slot);
        self.copy(bytes, (Space::Private, copy), (space, start));
        copy
    }

    pub fn value(&mut self, id: Id) -> Checked<Value> {
        Ok(self.operand(id)?.value)
    }

    pub fn operands(&mut self, ids: &[Id]) -> Checked<Vec<Operand>> {
        ids.iter().map(|&id| self.operand(id)).collect()
    }

    pub fn bind(&mut self, id: Id, ty: Type, value: Value) -> Checked<()> {
        let is_new = ty == Type::VOID || self.values.insert(id, Operand::new(ty, value)).is_none();
        require!(is_new, "%{id} is defined twice");
        Ok(())
    }

    /// Translates anything but a label, a phi or a terminator.
    pub fn instruction(&mut self, inst: Instruction) -> Checked<()> {
        self.locate(inst);
        match (inst.op, inst.operands) {
            (Op::Line, &[file, line, column]) => self.enter_line([file, line, column]),
            (Op::NoLine, _) => self.line = None,
            (Op::ExtInst, [_, _, set, ..]) if self.unit.sets.get(set) == Some(&false) => {}
            (Op::Store | Op::CopyMemory | Op::CopyMemorySized, operands) => self.transfer(inst.op, operands)?,
            (Op::AtomicStore | Op::AtomicFlagClear, operands) => _ = self.atomic_call(inst.op, Type::VOID, operands)?,
            (Op::ImageWrite, operands) => self.write_image(operands)?,
            (Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL, ids) => _ = self.block(Type::VOID, ids)?,
            (Op::ControlBarrier | Op::MemoryBarrier | Op::GroupWaitEvents, operands) => self.wait(inst.op, operands)?,
            (op, operands) if enqueue::has_no_result(op) => _ = self.enqueuing_call(op, Type::VOID, operands)?,
            (op, &[ty, id, ref operands @ ..]) if let Ok(ty) = self.unit.ty(ty) => {
                let value = self.compute(Computation { op, ty, id, operands })?;
                self.statement
                    .filter(|_| op == Op::FunctionCall)
                    .inspect(|&at| self.mark(ir::SourcePosition { column: 0, ..at }));
                self.bind(id, ty, value)?;
            }
            _ => return unsupported(),
        }
        Ok(())
    }

    pub fn compute(&mut self, computation: Computation) -> Checked<Value> {
        let gives_nothing = computation.ty == Type::VOID;
        require!(!gives_nothing || matches!(computation.op, Op::FunctionCall | Op::ExtInst), "its result is void");
        let families = [
            Self::memory,
            Self::arithmetic,
            Self::comparison,
            Self::conversion,
            Self::composite,
            Self::function_call,
            Self::extended,
            Self::atomic,
            Self::image,
            Self::group,
            Self::intel_sub_group,
            Self::enqueuing,
        ];
        for family in families {
            if let Some(value) = family(self, computation)? {
                let (made, declared) = (self.ty(value), computation.ty.lowered());
                require!(made == declared, "its operands give {made}, but its type is {declared}");
                return Ok(value);
            }
        }
        unsupported()
    }

    fn source_position(&mut self) -> Option<ir::SourcePosition> {
        let [file, line, column] = self.line?;
        let Translator { strings, files, module, .. } = &mut *self.unit;
        let name = strings.get(&file)?;
        let file = *files.entry(file).or_insert_with(|| module.files.push(name.clone()));
        let at = ir::SourcePosition { file, line, column: column.max(1), scope: None.into() };
        if self.scope.is_none() && module.debug.level != Level::None {
            let kind = ScopeKind::Function { name: self.function.name.as_str().into(), at, call: None };
            self.scope = Some(module.debug.scopes.push(Scope { parent: None, kind }));
        }
        Some(ir::SourcePosition { scope: self.scope.into(), ..at })
    }

    /// To a debugger, a statement is a run of instructions on one line.
    fn enter_line(&mut self, line: [Word; 3]) {
        self.line = Some(line);
        let is_new = |at: &ir::SourcePosition, last: Option<ir::SourcePosition>| {
            at.is_known() && last.is_none_or(|last| (last.file, last.line) != (at.file, at.line))
        };
        if self.unit.module.debug.level == Level::Steps
            && let Some(at) = self.source_position().filter(|at| is_new(at, self.statement))
        {
            let scope = self.unit.module.debug.scopes.push(Scope { parent: self.scope, kind: ScopeKind::Statement });
            let at = *self.statement.insert(ir::SourcePosition { scope: scope.into(), ..at });
            self.mark(at);
        }
    }

    fn mark(&mut self, at: ir::SourcePosition) {
        debug::mark(&mut ir::Cursor::new(&mut self.function, self.block), &mut self.scratch, at, None);
    }

    /// With no debug information, the line of an instruction is its offset in bytes.
    fn locate(&mut self, inst: Instruction) {
        if self.unit.annotates {
            let source = self.line.and_then(|[file, line, column]| Some((self.unit.strings.get(&file)?, line, column)));
            let (file, line, column) = source.map_or(("<SPIR-V>", 4 * inst.at as u32, 1), |it| (it.0, it.1, it.2));
            let text = format!("Op{:?} at byte {:#x}", inst.op, 4 * inst.at).into();
            let file = file.chars().take(1024).filter(|letter| !letter.is_control()).collect::<String>().into();
            self.position = Some(Position { file, line, column: column.clamp(1, 1024), text });
        }
    }

    pub fn note(&mut self, value: Value, meaning: Meaning) -> Value {
        if self.unit.annotates {
            self.annotations.notes.insert(value, Note { meaning, position: self.position.clone() });
        }
        value
    }
}
