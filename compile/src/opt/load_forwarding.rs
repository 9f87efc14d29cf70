//! Replaces loads whose result is already known, and drops stores that are overwritten unread.

use cranelift_entity::EntitySet;
use davit_ir::{Builder, Cursor, Dominators, Function, Op, Scalar, Type, Value, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::rewrite::{Visit, dominator_walk};
use super::{Knowledge, Substitution};
use crate::analysis::alias::{Aliases, MemoryFacts, Place, Root};

/// How many accesses are remembered at once, which keeps the pass linear. A few small matrices fit.
const WINDOW: usize = 128;
/// A load of no more lanes than this is split if even one of them has just been stored.
const MAX_SPLIT_LANES: u16 = 4;

#[derive(Clone)]
struct Known {
    pointer: Value,
    place: Place,
    content: Value,
    is_stored: bool,
    /// The store that wrote it, while nothing can have read it.
    unread_store: Option<Value>,
}

pub fn run(function: &mut Function, knowledge: &Knowledge) {
    forward(function, knowledge.memory, Some(knowledge));
}

/// The same, but no load becomes a constant.
pub fn between_accesses(function: &mut Function, memory: MemoryFacts) {
    forward(function, memory, None);
}

fn forward(function: &mut Function, memory: MemoryFacts, knowledge: Option<&Knowledge>) {
    let dominators = Dominators::new(function);
    let mut pass = Pass {
        aliases: Aliases::new(function, memory),
        knowledge,
        substitution: Substitution::default(),
        removed: EntitySet::new(),
    };
    // Loads of memory that never changes, with their blocks.
    let mut fixed: FxHashMap<(Value, Type), (Value, davit_ir::Block)> = FxHashMap::default();
    let mut scopes: Vec<Vec<Known>> = Vec::new();
    for visit in dominator_walk(&dominators) {
        let Visit::Enter(block) = visit else {
            scopes.pop();
            continue;
        };
        let inherited = scopes.last().filter(|_| dominators.predecessors(block).len() == 1);
        let mut known = inherited.cloned().unwrap_or_default();
        for inst in std::mem::take(&mut function[block].insts) {
            pass.substitution.apply_to(function, inst);
            match function[inst].op {
                Op::Load(access) if !access.volatile => {
                    let place = pass.aliases.read(function, inst).expect("a load reads");
                    let key = (function[inst].args[0], function.ty(inst));
                    if !pass.aliases.is_read_only(&place) {
                        pass.load(Cursor::new(function, block), inst, place, &mut known);
                    } else if let Some(constant) = pass.constant_content(function, &place, key.1) {
                        pass.substitution.replace(inst, constant);
                    } else if let Some(first) = fixed.get(&key).filter(|first| dominators.dominates(first.1, block)) {
                        pass.substitution.replace(inst, first.0);
                    } else {
                        fixed.insert(key, (inst, block));
                    }
                }
                op if !op.is_pure() => pass.effect(function, inst, &mut known),
                _ => {}
            }
            function[block].insts.push(inst);
        }
        function[block].insts.retain(|&inst| !pass.removed.contains(inst));
        known.iter_mut().for_each(|entry| entry.unread_store = None);
        scopes.push(known);
    }
    pass.substitution.apply(function);
}

struct Pass<'a> {
    aliases: Aliases<'a>,
    knowledge: Option<&'a Knowledge<'a>>,
    substitution: Substitution,
    removed: EntitySet<Value>,
}

impl Pass<'_> {
    fn load(&mut self, mut cursor: Cursor, inst: Value, place: Place, known: &mut Vec<Known>) {
        let (pointer, ty) = (cursor.function[inst].args[0], cursor.ty(inst));
        if let Some(entry) = known.iter().find(|entry| entry.pointer == pointer && cursor.ty(entry.content) == ty) {
            return self.substitution.replace(inst, entry.content);
        }
        let content = cursor.at(cursor.function.position(inst), |cursor| from_stores(cursor, inst, place, known));
        let content = content.unwrap_or(inst);
        self.substitution.replace(inst, content);
        for entry in known.iter_mut().filter(|entry| self.aliases.may_overlap(&entry.place, &place)) {
            entry.unread_store = None;
        }
        remember(known, Known { pointer, place, content, is_stored: false, unread_store: None });
    }

    fn effect(&mut self, function: &Function, inst: Value, known: &mut Vec<Known>) {
        let changes = self.aliases.changes(function, inst);
        let stored = match (function[inst].op, &function[inst].args[..]) {
            (Op::Store(access), &[pointer, content]) if !access.volatile => {
                Some(Known { pointer, place: changes[0], content, is_stored: true, unread_store: Some(inst) })
            }
            _ => None,
        };
        for entry in known.iter_mut() {
            match (&stored, entry.unread_store) {
                (Some(new), Some(old)) if new.pointer == entry.pointer && new.place.range == entry.place.range => {
                    self.removed.insert(old);
                }
                (Some(_), _) => {}
                (None, _) => entry.unread_store = None,
            }
        }
        known.retain(|entry| !changes.iter().any(|change| self.aliases.may_overlap(change, &entry.place)));
        if let Some(stored) = stored {
            remember(known, stored);
        }
    }

    fn constant_content(&self, function: &mut Function, place: &Place, ty: Type) -> Option<Value> {
        let (base, offset, bytes) = place.range?;
        let data = match place.root {
            Root::Global(global) if function[base].op == Op::GlobalAddr(global) => {
                let global = &self.knowledge?.globals[global];
                (global.space == davit_ir::Space::Constant && global.relocations.is_empty())
                    .then_some(&global.data[..])?
            }
            Root::Argument(position) if function.params()[position as usize] == base => {
                let mut known = self.knowledge?.argument_contents.iter().filter(|(at, ..)| *at == position);
                return known
                    .find_map(|(_, start, data)| lanes_at(function, data, offset.checked_sub(*start)?, bytes, ty));
            }
            _ => return None,
        };
        lanes_at(function, data, offset, bytes, ty)
    }
}

/// Makes a load's result from what was stored as another type, or lane by lane. The processor could not forward the
/// latter, and would wait until the stores had reached the cache.
fn from_stores(cursor: &mut Cursor, load: Value, place: Place, known: &[Known]) -> Option<Value> {
    let (function, (base, start, _)) = (&*cursor.function, place.range?);
    let (ty, access) = (function.ty(load), function[load].op.access()?);
    let stored = |offset: i64, ty: Type| {
        let mut entries = known.iter().filter(|it| it.is_stored && it.place.range == Some((base, offset, ty.bytes())));
        // A pointer that is made from a number could no longer be traced.
        entries.next().map(|it| it.content).filter(|&it| ![function.ty(it).scalar, ty.scalar].contains(&Scalar::Ptr))
    };
    if let Some(whole) = stored(start, ty) {
        return Some(cursor.bitcast(ty, whole));
    }
    if !ty.is_vector() {
        return None;
    }
    let offsets = (0..ty.lanes.into()).map(|lane: i64| start.wrapping_add(lane * i64::from(ty.scalar.bytes())));
    let lanes = offsets.map(|offset| (offset, stored(offset, ty.lane())));
    let lanes: SmallVec<[_; 4]> = lanes.take_while(|lane| lane.1.is_some() || ty.lanes <= MAX_SPLIT_LANES).collect();
    if lanes.len() < ty.lanes.into() || lanes.iter().all(|lane| lane.1.is_none()) {
        return None;
    }
    let lane = |(offset, content): (i64, Option<Value>)| match content {
        Some(content) => cursor.bitcast(ty.lane(), content),
        None => {
            let pointer = cursor.ptr_offset(base, offset);
            cursor.load(ty.lane(), access, pointer)
        }
    };
    let lanes: Values = lanes.into_iter().map(lane).collect();
    Some(cursor.concat(&lanes))
}

fn lanes_at(function: &mut Function, data: &[u8], offset: i64, bytes: u32, ty: Type) -> Option<Value> {
    Some(constant_from_bytes(function, ty, data.get(usize::try_from(offset).ok()?..)?.get(..bytes as usize)?))
}

/// The constant that a load from `bytes` would give.
pub fn constant_from_bytes(function: &mut Function, ty: Type, bytes: &[u8]) -> Value {
    let lanes = bytes.chunks(ty.scalar.bytes() as usize).take(ty.lanes.into());
    let lanes: SmallVec<[u64; 16]> =
        lanes.map(|lane| lane.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))).collect();
    function.constant_lanes(ty, &lanes)
}

fn remember(known: &mut Vec<Known>, entry: Known) {
    if known.len() == WINDOW {
        known.remove(0);
    }
    known.push(entry);
}
