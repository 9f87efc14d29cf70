//! Where the lanes of a pack's operand come from.

use davit_ir::{Op, Type, Value};
use smallvec::SmallVec;

use super::code::{Code, Element};
use super::packs::{Lanes, PackId, Packs, filled};

/// Loads of consecutive elements, which can be one load.
pub type Window = SmallVec<[Value; 8]>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Vector {
    Pack(PackId),
    Loaded(Window),
    /// One that the function had already.
    Existing(Value),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Hole,
    Constant(u64),
    Scalar(Value),
    /// An index into the operand's vectors, and a lane of that one.
    Lane(usize, u16),
}

pub struct Operand {
    pub ty: Type,
    pub vectors: SmallVec<[Vector; 2]>,
    pub picks: SmallVec<[Pick; 8]>,
}

impl Operand {
    pub fn new(code: &Code, packs: &Packs, lanes: &Lanes) -> Self {
        let function = code.function;
        let (_, first) = filled(lanes).next().expect("an operand has a lane");
        let is_splat = filled(lanes).count() > 1 && filled(lanes).all(|(_, value)| value == first);
        let (mut vectors, window) = (SmallVec::<[Vector; 2]>::new(), window(code, lanes).filter(|_| !is_splat));
        let mut pick = |lane: usize, value: Value| {
            let (vector, from) = match (function[value].op, packs.place(value)) {
                // A struct's padding would otherwise get a copy of its neighbour.
                (Op::Undef, _) => return Pick::Constant(0),
                (Op::Const(bits), _) => return Pick::Constant(bits),
                _ if is_splat => return Pick::Scalar(value),
                (_, Some((id, from))) => (Vector::Pack(id), from),
                (Op::Extract(from), _) => (Vector::Existing(function[value].args[0]), from),
                _ => match window.as_ref().and_then(|it| Some((it, it.iter().position(|&load| load == value)?))) {
                    Some((window, from)) => (Vector::Loaded(window.clone()), from as u16),
                    None => return Pick::Scalar(value),
                },
            };
            // A lone lane that is out of place is best copied to all.
            if filled(lanes).count() == 1 && usize::from(from) != lane {
                return Pick::Scalar(value);
            }
            let index = vectors.iter().position(|other| *other == vector).unwrap_or(vectors.len());
            vectors.extend((index == vectors.len()).then_some(vector));
            Pick::Lane(index, from)
        };
        let picks = lanes.iter().enumerate().map(|(lane, it)| it.map_or(Pick::Hole, |it| pick(lane, it))).collect();
        Self { ty: function.ty(first).with_lanes(lanes.len() as u16), vectors, picks }
    }

    /// The distinct scalars that must be put into lanes.
    pub fn scalars(&self) -> SmallVec<[Value; 8]> {
        let mut scalars = SmallVec::new();
        for &pick in &self.picks {
            if let Pick::Scalar(value) = pick
                && !scalars.contains(&value)
            {
                scalars.push(value);
            }
        }
        scalars
    }

    /// How many vectors are blended: its own, one of scalars and one of constants.
    pub fn parts(&self) -> usize {
        let has = |wanted: fn(&Pick) -> bool| usize::from(self.picks.iter().any(wanted));
        self.vectors.len() + has(|pick| matches!(pick, Pick::Scalar(_))) + has(|pick| matches!(pick, Pick::Constant(_)))
    }

    /// Each lane that one of the vectors gives, and where it is in that vector.
    pub fn moves(&self, vector: usize) -> impl Iterator<Item = (usize, usize)> {
        self.picks.iter().enumerate().filter_map(move |(to, &pick)| match pick {
            Pick::Lane(index, from) if index == vector => Some((to, from.into())),
            _ => None,
        })
    }
}

/// A window with the first load among these lanes, and the others from its base. It holds only what the block loads
/// anyway, so it reads no byte that the scalar code did not.
fn window(code: &Code, lanes: &Lanes) -> Option<Window> {
    let function = code.function;
    let loads = filled(lanes).filter_map(|(lane, load)| Some((lane, load, Element::loaded_by(function, load)?)));
    let (lane, model, element) = loads.clone().next()?;
    let (block, size, count) = (code.home(model), element.bytes(), lanes.len() as i64);
    let loads = loads.filter(|&(_, load, other)| other.base == element.base && code.home(load) == block);
    let offsets = loads.clone().map(|(.., element)| element.offset);
    let (low, high) = (offsets.clone().min()?, offsets.max()? + size);
    let fewest = (((high - low) / size) as u64).next_power_of_two().min(count as u64) as i64;
    let at = |offset: i64| {
        let own = loads.clone().find(|it| it.2.offset == offset).map(|it| it.1);
        let load = own.or_else(|| {
            let others = code.loads.get(&((block, element.base), offset))?;
            let after = others.partition_point(|&other| code.positions[other] < code.positions[model]);
            let nearest = others[after.saturating_sub(1)..].iter().take(2).copied();
            nearest.min_by_key(|&other| code.positions[other].abs_diff(code.positions[model]))
        });
        load.filter(|&load| (function[load].op, function.ty(load)) == (function[model].op, element.ty))
    };
    let in_place = (element.offset - lane as i64 * size, count);
    let ranges = [in_place, (low, fewest), (high - fewest * size, fewest)].into_iter();
    ranges.filter(|&(start, count)| count > 1 && start <= low && high <= start + count * size).find_map(
        |(start, count)| {
            let window: Window = (0..count).map(|index| at(start + index * size)).collect::<Option<_>>()?;
            let mut nodes = window.iter().map(|&load| code.positions[load]);
            let earliest = nodes.clone().min()?;
            nodes.all(|node| code.dependences[block].may_rise(node, earliest)).then_some(window)
        },
    )
}
