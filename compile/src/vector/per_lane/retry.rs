//! A loop that retries an exchange runs to its end for one lane after another. In step, lanes that update one
//! location would make each other fail.

use cranelift_entity::EntitySet;
use davit_ir::{Binary, Block, Builder, Cast, Edge, Function, Op, Value, Values};
use rustc_hash::FxHashSet;

use super::update::use_counts;
use super::{Operand, Spill, for_active_lanes};
use crate::analysis::loops::{Loop, jump_args};
use crate::analysis::patterns::cast_operand;
use crate::analysis::retry::retries;
use crate::analysis::values::uses;
use crate::opt::copier::Copier;
use crate::opt::spill;
use crate::vector::lanes::Lanes;
use crate::vector::shapes::Shape;
use crate::vector::structure::Structure;
use crate::vector::widen::Source;

#[derive(Default)]
pub struct Retries {
    loops: EntitySet<Loop>,
    /// The reads that give the loops their first guess. Made in a lane's own turn, they see what earlier lanes did.
    first_reads: EntitySet<Value>,
}

impl Retries {
    pub fn new(source: &Source) -> Self {
        let (&Source { function, structure, shapes }, mut this, mut counts) = (source, Self::default(), None);
        for id in structure.loops.all.keys().filter(|&id| retries(function, &structure.loops, id)) {
            let counts = counts.get_or_insert_with(|| use_counts(function));
            let is_shared = |&param: &Value| counts[param] > 0 && shapes.of(param) != Shape::Varying;
            if function[structure.exit(id)].params.iter().any(is_shared) {
                continue;
            }
            this.loops.insert(id);
            let preheader = structure.loops.preheader(id);
            let is_load = |&inst: &Value| matches!(function[inst].op, Op::Load(_));
            let last = function[preheader].insts.iter().copied().rfind(|&inst| !function[inst].op.is_pure());
            for start in jump_args(function, preheader) {
                let read = cast_operand(function, Cast::Bits, start).unwrap_or(start);
                if Some(read) == last.filter(is_load) && counts[read] == 1 && counts[start] == 1 {
                    this.first_reads.extend([read, start]);
                }
            }
        }
        this
    }

    pub fn contains(&self, id: Loop) -> bool {
        self.loops.contains(id)
    }

    /// Whether an instruction before one of the loops is emitted with it.
    pub fn defers(&self, inst: Value) -> bool {
        self.first_reads.contains(inst)
    }

    /// Gives each of the exit's parameters that is used, with all its lanes.
    pub fn emit(&self, lanes: &mut Lanes, structure: &Structure, id: Loop, mask: Value) -> Vec<(Value, Value)> {
        let (source, blocks, preheader) =
            (lanes.source, &structure.loops.all[id].blocks, structure.loops.preheader(id));
        let first_reads: Vec<Value> = source[preheader].insts.iter().copied().filter(|&it| self.defers(it)).collect();
        let starts = jump_args(source, preheader);
        let inputs = inputs(source, &first_reads, &starts, blocks);
        let operands: Vec<Operand> = inputs.iter().map(|&input| lanes.operand(input)).collect();
        let outputs = &source[structure.exit(id)].params;
        let used: Vec<Value> = outputs.iter().copied().filter(|&output| lanes.used.contains(output)).collect();
        let results: Vec<Spill> = used.iter().map(|&it| Spill::new(lanes.editor, lanes.held_type(it))).collect();
        for_active_lanes(lanes.editor, mask, |editor, lane| {
            let mut copier = Copier::from(source);
            copier.bind(&inputs, &operands.iter().map(|it| it.lane(editor, lane)).collect::<Values>());
            first_reads.iter().for_each(|&inst| _ = copier.inst(editor, inst));
            let (header, after, original) = (editor.add_block(), editor.add_block(), &source[blocks[0]].params);
            let starts: Values = starts.iter().map(|&start| copier.value(editor.function, start)).collect();
            let params: Values = original.iter().map(|&it| editor.function.add_param(header, source.ty(it))).collect();
            copier.bind(original, &params);
            editor.jump(header, &starts);
            editor.move_to(header);
            let mut loose = Vec::new();
            for (_, copy) in copier.blocks(editor, blocks, |from, position| loose.push((from, position))) {
                editor.function[copy].cold = editor.function[after].cold;
            }
            for (from, position) in loose {
                let Edge { to, .. } = &mut editor.function[from].terminator.edges_mut()[position];
                *to = if *to == blocks[0] { header } else { after };
            }
            editor.move_to(after);
            let values: Values = outputs.iter().map(|&it| editor.function.add_param(after, source.ty(it))).collect();
            copier.bind(outputs, &values);
            for (output, result) in used.iter().zip(&results) {
                let place = editor.binary_const(Binary::Mul, lane, source.ty(*output).lanes.into());
                let address = result.lane_address(editor, place);
                spill::write(editor, address, copier.values[output]);
            }
        });
        used.into_iter().zip(results).map(|(param, it)| (param, spill::read(lanes.editor, it.address, it.ty))).collect()
    }
}

/// The values from outside that a loop, and the instructions that start it, use.
fn inputs(function: &Function, first: &[Value], starts: &[Value], blocks: &[Block]) -> Vec<Value> {
    let defined = blocks.iter().flat_map(|&block| function[block].params.iter().chain(&function[block].insts));
    let mut known: FxHashSet<Value> = defined.chain(first).copied().collect();
    let before = first.iter().flat_map(|&inst| &function[inst].args).chain(starts).copied();
    let used = before.chain(blocks.iter().flat_map(|&block| uses(function, block)));
    used.filter(|&value| !function[value].op.is_constant() && known.insert(value)).collect()
}
