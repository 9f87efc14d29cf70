//! The loop vectoriser: it runs neighbouring rounds of one work-item's loop in the lanes of vectors.
//!
//! A round is made a function, and the vectoriser of work-items does the rest, with its masks, guesses and inner loops.

mod body;
mod carried;
mod dependence;
mod emit;
pub mod jam;
mod records;
mod round;
mod sums;
mod trips;

use cranelift_entity::SecondaryMap;
use davit_ir::{Function, Op, Value};
use davit_target::Target;
use smallvec::{SmallVec, smallvec};

use self::body::{Body, Context, Slice, may_run_in_lanes};
use self::carried::{Carried, Recurrences};
use self::dependence::{Check, Dependences};
use self::round::Round;
use self::trips::Trips;
use super::access::Spread;
use super::remarks::{self, Vectors};
use super::shapes::{Shape, Shapes};
use super::structure::Structure;
use super::widen::Source;
use super::{MAX_LANES, cost, guards, pressure};
use crate::analysis::alias::{Aliases, MemoryFacts};
use crate::analysis::loops::Loop;
use crate::analysis::values::size;
use crate::observer::{Observer, Remark};
use crate::opt::ssa::Variables;

/// A loop with more levels of loops inside it is not tried, which keeps the pass linear.
const MAX_HEIGHT: u32 = 2;
const MAX_BODY: usize = 2000;
const MAX_CARRIED: usize = 32;
const MIN_TRIPS: u64 = 4;
/// A longer round has enough to do at once without interleaving, and is not repeated at a second width.
const SHORT_BODY: usize = 200;
/// Vector code must take no more than this part of the time, since it has to be set up and leaves rounds over.
const WORTHWHILE: f32 = 0.8;

/// In fewer rounds than this, too many vectors would set a [record](records).
const MIN_RECORD_ROUNDS: u64 = 128;
/// The part of them that does in a longer loop.
const SETTING_RECORDS: f32 = 0.15;

const SERIAL: Refusal = "each round waits for the last one's result. If that is a floating-point sum whose order does not \
                         matter, build with -cl-unsafe-math-optimizations";
const OVERLAP: Refusal = "a round may use memory that a near one writes. Write to another array";
const SLOWER: Refusal = "that would be no faster. It pays when each round uses the elements after the last one's";

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub memory: MemoryFacts<'a>,
    pub target: Target,
    /// Whether floating-point sums and products may be taken in any order.
    pub may_reassociate: bool,
}

/// A loop that can be vectorised.
struct Candidate {
    body: Body,
    recurrences: Recurrences,
    round: Round,
    shapes: Shapes,
    has_guess: bool,
    trips: Trips,
    checks: Vec<Check>,
    /// A vector loop for each, widest first.
    widths: SmallVec<[u16; 2]>,
    /// The width of a loop before those, which looks for [`records`], and what each round costs in it.
    seeking: Option<(u16, f32)>,
    /// Of the time that the scalar loop is estimated to take.
    saving: f32,
}

/// Why a loop is not vectorised, in words for its author.
type Refusal = &'static str;

pub struct Choice {
    /// None is inside another.
    chosen: Vec<(Loop, Candidate)>,
    refused: Vec<(Loop, Refusal)>,
}

/// Addresses must be in their standard form. Returns whether any loop was vectorised.
pub fn run(function: &mut Function, setting: Setting, observer: Observer) -> bool {
    let mut copy = function.clone();
    let Ok(structure) = Structure::impose(&mut copy) else { return false };
    let choice = Choice::new(&copy, &structure, setting);
    observer.remarks(&|| choice.remarks(&copy, &structure, setting.target));
    let chosen = choice.chosen;
    if chosen.is_empty() {
        return false;
    }
    let widths = || chosen.iter().map(|it| it.1.widest().to_string()).collect::<Vec<_>>().join(", ");
    observer.why(&|| format!("loops are vectorised, with this many rounds at a time: {}", widths()));
    let mut variables = Variables::default();
    chosen.iter().for_each(|(id, candidate)| emit::run(&mut copy, &mut variables, &structure, *id, candidate));
    variables.finish(&mut copy);
    crate::opt::simplify(&mut copy);
    *function = copy;
    true
}

impl Choice {
    pub fn new(function: &Function, structure: &Structure, setting: Setting) -> Self {
        let (loops, mut chosen, mut refused) = (&structure.loops, Vec::new(), Vec::new());
        if loops.all.is_empty() {
            return Self { chosen, refused };
        }
        let context = Context::new(function, structure, setting.memory);
        let (mut heights, mut within) = (SecondaryMap::<Loop, u32>::new(), SecondaryMap::<Loop, f32>::new());
        for (id, data) in &loops.all {
            let is_hot = heights[id] <= MAX_HEIGHT && !function[data.header].cold;
            let candidate = is_hot.then(|| Candidate::new(function, &context, id, setting));
            refused.extend(candidate.as_ref().and_then(|it| Some((id, *it.as_ref().err()?))));
            if let Some(candidate) = candidate.and_then(Result::ok).filter(|it| it.saving > within[id]) {
                chosen.retain(|&(other, _)| !loops.contains(id, loops.all[other].header));
                within[id] = candidate.saving;
                chosen.push((id, candidate));
            }
            if let Some(parent) = data.parent {
                heights[parent] = heights[parent].max(heights[id] + 1);
                within[parent] += within[id];
            }
        }
        Self { chosen, refused }
    }

    fn remarks(&self, function: &Function, structure: &Structure, target: Target) -> Vec<Remark> {
        let (loops, mut all) = (&structure.loops, Vec::new());
        let place = |id| remarks::loop_position(function, structure, id);
        let frequency = |id: Loop| cost::frequency(function, structure, loops.all[id].header);
        for &(id, ref candidate @ Candidate { ref round, ref shapes, .. }) in &self.chosen {
            let width = candidate.widest();
            all.push(Remark::new(place(id), 0.0, format!("the loop runs {width} rounds at a time")));
            let source = Source { function: &round.function, structure: &round.structure, shapes };
            let inside = remarks::of(&source, Vectors { noun: "rounds", width, target });
            all.extend(inside.into_iter().map(|it| Remark { weight: it.weight * frequency(id), ..it }));
        }
        let mut is_settled = SecondaryMap::new();
        for &(id, _) in &self.chosen {
            loops.around(loops.all[id].header).for_each(|outer| is_settled[outer] = true);
            loops.all[id].blocks.iter().filter_map(|&block| loops.of(block)).for_each(|inner| is_settled[inner] = true);
        }
        let refused = self.refused.iter().filter(|it| !is_settled[it.0]);
        all.extend(
            refused
                .map(|&(id, why)| Remark::new(place(id), frequency(id), format!("the loop is not vectorised: {why}"))),
        );
        all
    }

    /// How much less than [`cost::alone`] the function then takes.
    pub fn saving(&self) -> f32 {
        self.chosen.iter().map(|(_, candidate)| candidate.saving).sum()
    }
}

impl Candidate {
    fn new(outer: &Function, context: &Context, id: Loop, setting: Setting) -> Result<Self, Refusal> {
        let (loops, target) = (&context.structure.loops, setting.target);
        let mut insts = loops.all[id].blocks.iter().flat_map(|&block| &outer[block].insts);
        let is_small = insts.clone().nth(MAX_BODY).is_none() && outer[loops.all[id].header].params.len() <= MAX_CARRIED;
        let is_short = context.structure.trips[id].is_some_and(|trips| trips < MIN_TRIPS);
        is_small.then_some(()).ok_or("it is too large. Split it")?;
        (!is_short).then_some(()).ok_or("it has too few rounds")?;
        let is_plain = insts.all(|&inst| may_run_in_lanes(outer[inst].op, setting.memory));
        is_plain
            .then_some(())
            .ok_or("it has a barrier, an atomic operation, a volatile access or a call. Move that out")?;
        let mut body = Body::outline(outer, context, id)
            .ok_or("it can end in the middle of a round. Avoid `break` and `return`")?;
        let params = outer[loops.all[id].header].params.iter().zip(body.carried());
        let settled: Vec<Value> =
            params.filter(|it| sums::is_settled(outer, &context.incoming, *it.0)).map(|it| *it.1).collect();
        body.rewrite(|function| sums::run(function, &settled));
        let memory = MemoryFacts { own_params: if body.has_distinct_objects { u32::MAX } else { 0 }, ..context.memory };
        let (setting, most) = (Setting { memory, ..setting }, context.structure.trips[id].unwrap_or(u64::MAX));
        let plain = Self::of_body(body.clone(), most, setting)?;
        let frequency = cost::frequency(outer, context.structure, loops.all[id].header);
        // These take as long either way.
        let misses = frequency * target.costs.miss * plain.0.misses(target);
        // Records that are packed first need no transposing, and that form is also what the loop would otherwise get.
        let packed = body.packed(memory, target);
        let share = packed.as_ref().map_or(1.0, |packed| (packed.cost(target) / body.cost(target)).min(1.0));
        let scalar = share * cost::of_loop(outer, context.structure, &context.homes, id, target);
        let forms = [plain].into_iter().chain(packed.and_then(|body| Self::of_body(body, most, setting).ok()));
        let (best, cost) = forms.min_by(|a, b| a.1.total_cmp(&b.1)).ok_or(SLOWER)?;
        let beats = |cost: f32, other: f32| frequency * cost + misses < WORTHWHILE * (other + misses);
        let seeking = best.seeking.filter(|it| beats(it.1, scalar.min(frequency * cost)));
        let is_serial = best.recurrences.kinds.iter().any(|it| matches!(it, Carried::Leading | Carried::Trailing));
        match seeking {
            _ if beats(cost, scalar) => Ok(Self { saving: scalar - frequency * cost, seeking, ..best }),
            // The loop may well be short, so no other choice should count on this.
            Some(_) => Ok(Self { saving: f32::MIN_POSITIVE, seeking, widths: SmallVec::new(), ..best }),
            None => Err(if is_serial { SERIAL } else { SLOWER }),
        }
    }

    /// Each vector loop's width, and whether it looks for records.
    fn stages(&self) -> impl Iterator<Item = (u16, bool)> {
        self.seeking.iter().map(|it| (it.0, true)).chain(self.widths.iter().map(|&width| (width, false)))
    }

    fn widest(&self) -> u16 {
        self.stages().map(|it| it.0).fold(0, u16::max)
    }

    fn narrowest(&self) -> u16 {
        self.stages().map(|it| it.0).fold(MAX_LANES, u16::min)
    }

    /// How many of a round's accesses have a stride so long that the cache cannot hold those of a few vectors.
    fn misses(&self, target: Target) -> f32 {
        let Round { function, structure, .. } = &self.round;
        let outermost = structure.order.iter().filter(|&&block| structure.loops.depth(block) == 0);
        let accesses =
            outermost.flat_map(|&block| &function[block].insts).filter(|&&it| function[it].op.access().is_some());
        let strides = accesses.filter_map(|&inst| Spread::stride_of(function, &self.shapes, inst));
        strides.filter(|&stride| target.cache.accesses_held(stride) <= MAX_LANES.into()).count() as f32
    }

    /// Also gives the cost of each round. No more than `most` run together.
    fn of_body(mut body: Body, most: u64, setting: Setting) -> Result<(Self, f32), Refusal> {
        let (Setting { memory, target, .. }, is_long) = (setting, most >= MIN_RECORD_ROUNDS);
        let recurrences = Recurrences::classify(&body, setting.may_reassociate).ok_or(SERIAL)?;
        let (kinds, lanes) = (&recurrences.kinds, lanes(&body.function, target));
        let trips = Trips::new(&body.function, body.test, &|value| growth(&body.function, kinds, value));
        let trips =
            trips.ok_or("its rounds cannot be counted before it starts. Compare a counter with a fixed bound")?;
        let mut round = Round::new(&mut body, &recurrences, memory, lanes).ok_or(SERIAL)?;

        let Round { function, structure, trailing, .. } = &mut round;
        let speculation = round::speculation(function, structure, lanes);
        let shapes = round::shapes(function, structure, kinds, Some(&speculation));
        let guessed: Vec<Value> = function.insts().filter(|&inst| shapes.is_guessed(inst)).collect();
        let proven = (!guessed.is_empty()).then(|| round::shapes(function, structure, kinds, None));
        speculation.advance(function, structure, |inst| shapes.is_guessed(inst));
        let both = [&shapes, proven.as_ref().unwrap_or(&shapes)];
        let is_computable = |value: Value| is_of_inductions(function, kinds, value);
        let dependences =
            Dependences::analyse(function, structure, both, &Aliases::new(function, memory), &is_computable)
                .ok_or(OVERLAP)?;

        let periods = guessed.iter().filter_map(|&inst| guards::period(function, inst));
        let most = periods.fold(most.min(dependences.max_width.into()), u64::min);
        let source = Source { function, structure, shapes: &shapes };
        let widths = widths(&source, kinds, lanes, most, target).ok_or(OVERLAP)?;

        let serial = serial_cost(&body, &recurrences, &trailing.inputs, target);
        let spills = pressure::slowdown(pressure::average(&source, widths[0], target), target);
        let cost = spills * cost::together(&source, widths[0], target) / f32::from(widths[0]) + serial.work;
        let is_leading = kinds.contains(&Carried::Leading);
        let seeking = (is_long && !is_leading && records::are_all(&body, &recurrences, trailing)).then(|| {
            let is_doubled = size(function) <= SHORT_BODY && 2 * u64::from(widths[0]) <= most.min(MAX_LANES.into());
            let test = (recurrences.trailing.len() as f32 + target.costs.divergent_branch) / f32::from(widths[0]);
            let replay = SETTING_RECORDS * serial.work.max(serial.latency);
            (widths[0] << u16::from(is_doubled), cost - serial.work + test + replay)
        });
        let (has_guess, checks) = (!guessed.is_empty(), dependences.checks);
        let this = Self { body, recurrences, round, shapes, has_guess, trips, checks, widths, seeking, saving: 0.0 };
        Ok((this, cost.max(serial.latency)))
    }
}

/// How many rounds fill a register with the largest thing that a round loads or stores.
fn lanes(function: &Function, target: Target) -> u16 {
    let moved = function.insts().filter(|&inst| function[inst].op.access().is_some());
    let sizes = moved.map(|inst| function.ty(function[inst].args.get(1).copied().unwrap_or(inst)).bytes());
    (target.vector_bytes / sizes.max().unwrap_or(4).next_power_of_two().max(4)).max(2) as u16
}

/// The width of the main loop, which is at most `most`, and that of a second for some of the rounds that it leaves.
fn widths(source: &Source, kinds: &[Carried], lanes: u16, most: u64, target: Target) -> Option<SmallVec<[u16; 2]>> {
    let function = source.function;
    let is_short = size(function) <= SHORT_BODY;
    let is_varying = |inst: &Value| source.shapes.of(*inst) == Shape::Varying;
    let is_small = |inst: Value| matches!(function.ty(inst).scalar.bits(), 8 | 16);
    let has_chain =
        !source.structure.loops.all.is_empty() || kinds.iter().any(|it| matches!(it, Carried::Reduction(_)));
    let copies = match function.insts().filter(is_varying).any(is_small) || has_chain {
        _ if kinds.iter().any(|kind| matches!(kind, Carried::Leading | Carried::Trailing)) => 1,
        true => 4,
        false => 1 + u16::from(is_short),
    };
    let fits = |&width: &u16| {
        u64::from(width) <= most
            && (width <= lanes || pressure::average(source, width, target) <= target.vector_registers as f32)
    };
    let halves =
        std::iter::successors(Some((lanes * copies).min(MAX_LANES)), |&width| (width > 2).then_some(width / 2));
    let width = halves.into_iter().find(fits)?;
    let second = (width / 4).max(4);
    Some(if second < width && is_short { smallvec![width, second] } else { smallvec![width] })
}

/// Whether pure instructions compute a value from inductions and invariants.
fn is_of_inductions(function: &Function, kinds: &[Carried], value: Value) -> bool {
    let others = || function.params().iter().zip(kinds).filter(|it| !matches!(it.1, Carried::Induction(_)));
    Slice::inputs(function, value).is_some_and(|(params, _)| others().all(|other| !params.contains(other.0)))
}

/// How much such a value grows in each round, wrapping as its type does.
fn growth(function: &Function, kinds: &[Carried], value: Value) -> Option<i64> {
    fn of(function: &Function, kinds: &[Carried], value: Value, depth: u32) -> Option<i64> {
        let inst = &function[value];
        match kinds.get(function.params().iter().position(|&param| param == value).unwrap_or(usize::MAX)) {
            Some(&Carried::Induction(step)) => return Some(step),
            _ if inst.op.is_constant() || inst.op == Op::Param => return Some(0),
            _ => {}
        }
        let strides = inst.args.iter().map(|&arg| of(function, kinds, arg, depth.checked_sub(1)?));
        match strides.collect::<Option<SmallVec<[i64; 3]>>>()? {
            strides if strides.iter().all(|&stride| stride == 0) => Some(0),
            // Across all of a loop, an extension keeps no stride, whatever is known of its operand's sign.
            _ if matches!(inst.op, Op::Cast(davit_ir::Cast::ZExt | davit_ir::Cast::SExt)) => None,
            strides => {
                super::shapes::proven_stride(function, value, &strides).map(|it| inst.ty.scalar.signed(it as u64))
            }
        }
    }
    is_of_inductions(function, kinds, value).then(|| of(function, kinds, value, 6))?
}

/// What the leading and trailing recurrences cost in each round.
struct Serial {
    work: f32,
    latency: f32,
}

fn serial_cost(body: &Body, recurrences: &Recurrences, inputs: &[Value], target: Target) -> Serial {
    let function = &body.function;
    let (mut values, mut moves) = (recurrences.trailing.clone(), inputs.len());
    let mut chains = Vec::new();
    for ((&param, &next), &kind) in body.carried().iter().zip(&body.nexts).zip(&recurrences.kinds) {
        if kind == Carried::Leading {
            values.extend(Slice::inputs(function, next).into_iter().flat_map(|slice| slice.1));
            moves += 1;
        }
        chains.extend(matches!(kind, Carried::Leading | Carried::Trailing).then_some((param, next)));
    }
    values.sort_unstable();
    values.dedup();
    let work: f32 = values.iter().map(|&value| cost::scalar(function, value, target)).sum();
    let latency = cost::chain_latency(function, function.insts(), &chains, target.costs);
    Serial { work: work + moves as f32 * target.costs.lane_turn, latency }
}
