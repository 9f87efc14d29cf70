//! The forms in which a [`crate::CodeStore`] keeps a kernel's survey and code. Only this build of Davit reads them.

use davit_abi::{FrameStep, Needs, Routine};
use davit_compile::backend::MachineCode;
use davit_compile::{Lanes, Strategy, Survey, Way};

fn from_words(words: impl IntoIterator<Item = u64>) -> Vec<u8> {
    words.into_iter().flat_map(u64::to_le_bytes).collect()
}

fn take_words<const N: usize>(bytes: &[u8]) -> Option<([u64; N], &[u8])> {
    let (head, rest) = bytes.split_at_checked(8 * N)?;
    Some((std::array::from_fn(|at| u64::from_le_bytes(head.as_chunks().0[at])), rest))
}

pub fn encode_survey(survey: &Survey, compile_nanos: u64) -> Vec<u8> {
    let ways = [Some(survey.alone)]
        .into_iter()
        .chain(survey.along)
        .chain(survey.along_in_halves)
        .map(Option::unwrap_or_default);
    let words = |Strategy { cost, keeps_vectors, width, narrow_width, wants_columns }| {
        [cost.to_bits().into(), keeps_vectors.into(), width.into(), narrow_width.into(), wants_columns.into()]
    };
    from_words(
        [
            survey.uses_local_size.into(),
            survey.sees_groups.into(),
            survey.wants_long_rows.into(),
            survey.has_atomics.into(),
            survey.sub_group_width.unwrap_or(0).into(),
            survey.may_switch.into(),
            survey.cost_with_scalar_loops.to_bits().into(),
            survey.nearest_axis.into(),
            survey.is_alone_in_halves.into(),
            compile_nanos,
        ]
        .into_iter()
        .chain(ways.flat_map(words)),
    )
}

pub fn decode_survey(bytes: &[u8]) -> Option<(Survey, u64)> {
    let (
        [
            uses_local_size,
            sees_groups,
            wants_long_rows,
            has_atomics,
            sub_group_width,
            may_switch,
            scalar_cost,
            nearest_axis,
            is_alone_in_halves,
            compile_nanos,
            ways @ ..,
        ],
        _,
    ) = take_words::<45>(bytes)?;
    let way = |at: usize| {
        let [cost, keeps_vectors, width, narrow_width, wants_columns] = ways.as_chunks().0[at];
        let (width, narrow_width) = (width as u16, narrow_width as u16);
        (width > 0).then(|| Strategy {
            cost: f32::from_bits(cost as u32),
            keeps_vectors: keeps_vectors != 0,
            width,
            narrow_width,
            wants_columns: wants_columns != 0,
        })
    };
    Some((
        Survey {
            uses_local_size: uses_local_size != 0,
            sees_groups: sees_groups != 0,
            wants_long_rows: wants_long_rows != 0,
            has_atomics: has_atomics != 0,
            sub_group_width: (sub_group_width > 0).then_some(sub_group_width as u16),
            may_switch: may_switch != 0,
            cost_with_scalar_loops: f32::from_bits(scalar_cost as u32),
            nearest_axis: nearest_axis as u8,
            alone: way(0)?,
            along: [1, 2, 3].map(way),
            along_in_halves: [4, 5, 6].map(way),
            is_alone_in_halves: is_alone_in_halves != 0,
        },
        compile_nanos,
    ))
}

pub fn encode_ways(ways: [Way; 2]) -> Vec<u8> {
    ways.into_iter().flat_map(|way| [way.axis, way.lanes as u8]).collect()
}

pub fn decode_ways(bytes: &[u8]) -> Option<[Way; 2]> {
    let kinds = [Lanes::Items, Lanes::FewItems, Lanes::Rounds, Lanes::Elements, Lanes::ItemsInHalves];
    let way = |&[axis, lanes]: &[u8; 2]| Some(Way { axis, lanes: kinds.into_iter().find(|&it| it as u8 == lanes)? });
    bytes.as_chunks().0.iter().map(way).collect::<Option<Vec<_>>>()?.try_into().ok()
}

pub fn encode_code(code: &MachineCode, needs: Needs) -> Vec<u8> {
    let Needs { shared_bytes, frame_bytes, frame_align, has_frame_per_chunk } = needs;
    let (per_chunk, routines) = (has_frame_per_chunk.into(), code.routines.len() as u64);
    let mut stored = from_words([code.stack_bytes, shared_bytes, frame_bytes, frame_align, per_chunk, routines]);
    for Routine { name, start, bytes, prologue } in &code.routines {
        stored.extend(from_words([(*start).into(), (*bytes).into(), name.len() as u64, prologue.len() as u64]));
        stored.extend(name.as_bytes());
        stored.extend(from_words(prologue.iter().flat_map(|&(at, step)| encode_step(at, step)).map(u64::from)));
    }
    stored.extend(&code.bytes);
    stored
}

pub fn decode_code(bytes: &[u8]) -> Option<(MachineCode, Needs)> {
    let ([stack_bytes, shared_bytes, frame_bytes, frame_align, per_chunk, routines], mut rest) = take_words(bytes)?;
    let needs = Needs { shared_bytes, frame_bytes, frame_align, has_frame_per_chunk: per_chunk != 0 };
    let routines = (0..routines).map(|_| take_routine(&mut rest)).collect::<Option<_>>()?;
    Some((MachineCode { bytes: rest.to_vec(), stack_bytes, routines, source_map: Default::default() }, needs))
}

fn encode_step(at: u32, step: FrameStep) -> [u32; 4] {
    match step {
        FrameStep::Push(register) => [at, 0, register.into(), 0],
        FrameStep::Allocate(bytes) => [at, 1, 0, bytes],
        FrameStep::Save { register, depth } => [at, 2, register.into(), depth],
        FrameStep::SetFramePointer => [at, 3, 0, 0],
        FrameStep::Realign => [at, 4, 0, 0],
    }
}

fn take_routine(rest: &mut &[u8]) -> Option<Routine> {
    let ([start, bytes, name_bytes, steps], after) = take_words(rest)?;
    let name;
    (name, *rest) = after.split_at_checked(name_bytes as usize)?;
    let step = |_| {
        let ([at, kind, register, size], after) = take_words(rest)?;
        let (register, depth) = (register as u8, size as u32);
        let (push, save) = (FrameStep::Push(register), FrameStep::Save { register, depth });
        let steps = [push, FrameStep::Allocate(depth), save, FrameStep::SetFramePointer, FrameStep::Realign];
        *rest = after;
        Some((at as u32, *steps.get(kind as usize)?))
    };
    let prologue = (0..steps).map(step).collect::<Option<_>>()?;
    Some(Routine { name: str::from_utf8(name).ok()?.into(), start: start as u32, bytes: bytes as u32, prologue })
}
