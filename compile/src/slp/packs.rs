//! Groups of like instructions, each of which can become one vector instruction.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use davit_ir::{Block, Type, Value};
use smallvec::SmallVec;

/// The scalar that is wanted in each lane. A lane with none is a hole, which may hold anything.
pub type Lanes = SmallVec<[Option<Value>; 8]>;

/// The lanes that are not holes.
pub fn filled(lanes: &[Option<Value>]) -> impl Iterator<Item = (usize, Value)> + Clone {
    lanes.iter().enumerate().filter_map(|(lane, &value)| Some((lane, value?)))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PackId(u32);
entity_impl!(PackId);

/// Operations, stores or parameters of one block. A `Concat` of scalars is a pack on its own. A load is never a member,
/// since it may be in any number of vectors.
#[derive(Clone)]
pub struct Pack {
    /// Empty once the pack is dissolved.
    pub members: Lanes,
    /// For stores, the values alone. For parameters, what each edge passes.
    pub operands: Vec<Lanes>,
    pub block: Block,
}

impl Pack {
    pub fn leader(&self) -> Value {
        filled(&self.members).next().expect("a pack has a member").1
    }

    /// A vector with a lane for each of the pack's.
    pub fn widen(&self, ty: Type) -> Type {
        ty.with_lanes(self.operands[0].len() as u16)
    }
}

#[derive(Default)]
pub struct Packs {
    pub all: PrimaryMap<PackId, Pack>,
    places: SecondaryMap<Value, Option<(PackId, u16)>>,
}

impl Packs {
    /// The pack that a value is a member of, and its lane.
    pub fn place(&self, value: Value) -> Option<(PackId, u16)> {
        self.places[value]
    }

    pub fn add(&mut self, pack: Pack) {
        for (lane, member) in filled(&pack.members) {
            debug_assert!(self.places[member].is_none());
            self.places[member] = Some((self.all.next_key(), lane as u16));
        }
        self.all.push(pack);
    }

    pub fn extend(&mut self, packs: &[Pack]) {
        packs.iter().for_each(|pack| self.add(pack.clone()));
    }

    pub fn dissolve(&mut self, id: PackId) {
        self.all[id].members.drain(..).flatten().for_each(|member| self.places[member] = None);
    }

    /// The packs from `first` on that are not dissolved.
    pub fn since(&self, first: PackId) -> impl Iterator<Item = (PackId, &Pack)> {
        let ids = (first.index()..self.all.len()).map(PackId::new);
        ids.map(|id| (id, &self.all[id])).filter(|(_, pack)| !pack.members.is_empty())
    }

    /// Forgets the packs from `first` on.
    pub fn truncate(&mut self, first: PackId) {
        (first.index()..self.all.len()).for_each(|index| self.dissolve(PackId::new(index)));
        let mut kept = Vec::from(std::mem::take(&mut self.all));
        kept.truncate(first.index());
        self.all = kept.into();
    }
}
