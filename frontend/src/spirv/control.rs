//! Blocks, branches, phis and calls.

use davit_ir::annotations::Meaning;
use davit_ir::{self as ir, Block, Builder, Edge, Space, Terminator, Value, Values};
use rspirv::spirv::{FunctionParameterAttribute, Op, Word};
use rustc_hash::FxHashMap;

use super::body::{Body, Computation, Operand, Outcome};
use super::declarations::{Signature, Translator};
use super::imports::Import;
use super::reader::{self, Instruction, unsupported};
use super::types::Type;
use super::{Checked, Id, require};

/// A function's blocks. Each is translated after some block that leads to it, and so after all that dominate it,
/// which LLVM's translator does not always put first.
#[derive(Default)]
struct Flow<'i, 'm> {
    code: FxHashMap<Id, &'i [Instruction<'m>]>,
    starts: FxHashMap<Id, Block>,
    pending: Vec<Id>,
    /// The IR block in which a block ends, and which of its edges go to another.
    edges: FxHashMap<(Id, Id), (Block, Vec<usize>)>,
    phis: Vec<Phi<'m>>,
}

struct Phi<'m> {
    inst: Instruction<'m>,
    label: Id,
    ty: Type,
    route: Route,
}

#[derive(Clone, Copy)]
enum Route {
    /// As the block's parameter at this position.
    Param(usize),
    /// An aggregate is left here by each predecessor.
    Memory(ir::Slot),
}

impl<'u, 'm> Body<'u, 'm> {
    pub fn define(unit: &'u mut Translator<'m>, head: Instruction, code: &[Instruction<'m>]) -> Checked<()> {
        let signature = unit.signature(head.operands[1])?;
        let function = unit.module.functions[signature.function].clone();
        let (mut body, mut flow) = (Body::new(unit, function), Flow::default());
        body.enter(&signature, code, &mut flow).map_err(|reason| head.blame(reason))?;
        while let Some(label) = flow.pending.pop() {
            body.translate_block(label, signature.result, &mut flow)?;
        }
        for phi in &flow.phis {
            body.feed(phi, &flow).map_err(|reason| phi.inst.blame(reason))?;
        }
        unit.module.functions[signature.function] = body.finish();
        Ok(())
    }

    fn enter<'i>(
        &mut self,
        signature: &Signature,
        code: &'i [Instruction<'m>],
        flow: &mut Flow<'i, 'm>,
    ) -> Checked<()> {
        let values = self.function.params()[usize::from(signature.result.is_aggregate())..].to_vec();
        for (&(id, ty), mut value) in signature.params.iter().zip(values) {
            if let Some(held) = self.unit.passed_by_value(id, ty)? {
                let (from, to) = (value, self.function.add_slot(held.bytes, self.unit.alignment(id, held)?));
                value = self.slot_addr(to);
                self.copy(held.bytes, (Space::Private, value), (Space::Private, from));
            }
            self.bind(id, ty, value)?;
        }
        for block in code.chunk_by(|_, next| next.op != Op::Label) {
            let &[label] = block[0].operands else { return Err("a label is malformed".into()) };
            require!(flow.code.insert(label, block).is_none(), "%{label} is defined twice");
        }
        let first = self.block_at(code[0].operands[0], flow)?;
        self.function[self.block].terminator = Terminator::Jump(first.into());
        Ok(())
    }

    fn block_at(&mut self, label: Id, flow: &mut Flow) -> Checked<Block> {
        require!(flow.code.contains_key(&label), "%{label} is not a label of this function");
        Ok(*flow.starts.entry(label).or_insert_with(|| {
            flow.pending.push(label);
            self.function.add_block()
        }))
    }

    fn translate_block(&mut self, label: Id, result: Type, flow: &mut Flow<'_, 'm>) -> Checked<()> {
        let code = flow.code[&label];
        (self.block, self.line, self.statement) = (flow.starts[&label], None, None);
        // Debug information may follow a terminator.
        let last = code.iter().rposition(|inst| !matches!(inst.op, Op::Line | Op::NoLine | Op::ExtInst)).unwrap_or(0);
        for &inst in code[..last].iter().skip(1) {
            let done = if inst.op == Op::Phi { self.phi(inst, label, flow) } else { self.instruction(inst) };
            done.map_err(|reason| inst.blame(reason))?;
        }
        let terminator = self.terminator(code[last], label, result, flow).map_err(|reason| code[last].blame(reason))?;
        self.function[self.block].terminator = terminator;
        Ok(())
    }

    fn phi(&mut self, inst: Instruction<'m>, label: Id, flow: &mut Flow<'_, 'm>) -> Checked<()> {
        let &[ty, id, ..] = inst.operands else { return unsupported() };
        let (ty, start) = (self.unit.ty(ty)?, flow.starts[&label]);
        let (route, value) = if ty.is_aggregate() {
            let slot = self.function.add_slot(ty.bytes, ty.align);
            let left = self.slot_addr(slot);
            (Route::Memory(slot), self.read(ty, Space::Private.into(), left))
        } else {
            (Route::Param(self.function[start].params.len()), self.function.add_param(start, ty.lowered()))
        };
        flow.phis.push(Phi { inst, label, ty, route });
        self.bind(id, ty, value)
    }

    /// Has each predecessor pass its value.
    fn feed(&mut self, phi: &Phi, flow: &Flow) -> Checked<()> {
        for &[id, from] in phi.inst.operands[2..].as_chunks().0 {
            let Some(&(end, ref edges)) = flow.edges.get(&(from, phi.label)) else { continue };
            self.block = end;
            let operand = self.operand(id)?;
            require!(operand.ty.bytes == phi.ty.bytes, "%{id} has the wrong type");
            match phi.route {
                Route::Memory(slot) => {
                    let address = self.slot_addr(slot);
                    self.write(Space::Private.into(), address, operand);
                }
                // A predecessor may be listed once for each of its edges.
                Route::Param(position) if self.function[end].terminator.edges()[edges[0]].args.len() == position => {
                    self.unit.spend(edges.len())?;
                    let all = self.function[end].terminator.edges_mut();
                    edges.iter().for_each(|&edge| all[edge].args.push(operand.value));
                }
                Route::Param(_) => {}
            }
        }
        Ok(())
    }

    fn edges(&mut self, from: Id, targets: &[Id], flow: &mut Flow) -> Checked<Vec<Edge>> {
        let edge = |(index, &to): (usize, &Id)| {
            flow.edges.entry((from, to)).or_insert((self.block, Vec::new())).1.push(index);
            self.block_at(to, flow).map(Edge::from)
        };
        targets.iter().enumerate().map(edge).collect()
    }

    fn terminator(&mut self, inst: Instruction, label: Id, result: Type, flow: &mut Flow) -> Checked<Terminator> {
        Ok(match (inst.op, inst.operands) {
            (Op::Branch, &[to]) => Terminator::Jump(self.edges(label, &[to], flow)?.remove(0)),
            (Op::BranchConditional, &[condition, yes, no, ..]) => {
                let (condition, mut edges) = (self.value(condition)?, self.edges(label, &[yes, no], flow)?);
                Terminator::Branch(condition, [edges.remove(0), edges.remove(0)])
            }
            (Op::Switch, &[on, default, ref pairs @ ..]) => {
                let on = self.value(on)?;
                let scalar = self.ty(on).scalar;
                let words = scalar.bits().div_ceil(32) as usize;
                require!(pairs.len().is_multiple_of(words + 1), "a case has no label");
                let cases = pairs.chunks(words + 1).map(|pair| reader::number(&pair[..words]) & scalar.ones());
                let targets: Vec<Word> = pairs.chunks(words + 1).map(|pair| pair[words]).chain([default]).collect();
                Terminator::Switch { on, cases: cases.collect(), edges: self.edges(label, &targets, flow)? }
            }
            (Op::Return, []) => Terminator::Return(None),
            (Op::ReturnValue, &[id]) if result.is_aggregate() => {
                let operand = self.operand(id)?;
                require!(operand.ty.bytes == result.bytes, "%{id} has the wrong type");
                self.write(Space::Private.into(), self.function.params()[0], operand);
                Terminator::Return(None)
            }
            (Op::ReturnValue, &[id]) => Terminator::Return(Some(self.value(id)?)),
            (Op::Unreachable, []) => Terminator::Unreachable,
            _ => return Err("it cannot end a block".into()),
        })
    }

    pub fn function_call(&mut self, Computation { op, ty, operands, .. }: Computation) -> Outcome {
        let (Op::FunctionCall, &[callee, ref ids @ ..]) = (op, operands) else { return Ok(None) };
        let (callee, result) = (self.unit.signature(callee)?, ty.is_aggregate().then(|| self.temporary(ty)));
        let ir::Function { name, linkage, .. } = &self.unit.module.functions[callee.function];
        if let Some(Import { name, signs }) = (*linkage == ir::Linkage::Imported).then(|| Import::named(name)).flatten()
        {
            let args: Vec<_> = self.operands(ids)?.iter().zip(signs).map(|(arg, sign)| arg.signed(sign)).collect();
            return self.call_library(ty, &name, &args).map(Some);
        }
        require!(callee.result.bytes == ty.bytes, "the function has another result");
        let args: Values = result.into_iter().chain(self.operands(ids)?.iter().map(|arg| arg.value)).collect();
        let call = self.call(callee.function, &args);
        Ok(Some(result.unwrap_or(call)))
    }

    pub fn call(&mut self, callee: ir::FunctionId, args: &[Value]) -> Value {
        let call = self.emit(ir::Op::Call(callee), self.unit.module.functions[callee].result, args);
        self.note(call, Meaning::Call)
    }

    /// Copies any number of bytes, one by one.
    pub fn copy_loop(&mut self, bytes: Operand, to: (ir::Access, Value), from: (ir::Access, Value)) {
        let bytes = self.resize(ir::Scalar::I64, false, bytes.value);
        let [test, round, after] = [(); 3].map(|()| self.function.add_block());
        let (zero, done) = (self.constant(ir::Type::I64, 0), self.function.add_param(test, ir::Type::I64));
        self.leave(Terminator::Jump(Edge::new(test, &[zero])), test);
        let has_more = self.compare(ir::Compare::ULt, done, bytes);
        self.leave(Terminator::Branch(has_more, [round.into(), after.into()]), round);
        let [target, source] = [to.1, from.1].map(|start| {
            let address = self.ptr_add(start, done);
            self.note(address, Meaning::Address { align: 1 })
        });
        let byte = self.load(ir::Type::I8, from.0, source);
        self.store(to.0, target, byte);
        let next = self.binary_const(ir::Binary::Add, done, 1);
        self.leave(Terminator::Jump(Edge::new(test, &[next])), after);
    }

    fn leave(&mut self, terminator: Terminator, next: Block) {
        self.function[std::mem::replace(&mut self.block, next)].terminator = terminator;
    }
}

impl Translator<'_> {
    /// What a parameter points to, if the function is to have a copy of its own.
    pub fn passed_by_value(&self, param: Id, ty: Type) -> Checked<Option<Type>> {
        if self.has_attribute(param, FunctionParameterAttribute::ByVal) {
            let (space, held) = self.pointee(ty)?;
            require!(space == Space::Private, "a ByVal parameter must point to the Function storage class");
            return Ok(Some(held));
        }
        Ok(Some(ty).filter(|ty| ty.is_aggregate()))
    }
}
