//! The scheduler's own policy. [`Layout::fan_out`] says who calls whom, and a real [`Share`] hands out the pieces. This
//! only adds the time that each of their steps takes.

use davit_scheduler::{Cost, Layout, Part, Share};

use crate::machine::{self, CHUNK, CORES, HIT, Line, transfer};
use crate::{Events, NANOSECONDS_PER_CORE, PIECES, Shape, Workers};

/// Making the job, in which the first thread writes each range.
const SETTING_UP: u64 = 1_000 + 25 * CORES as u64;

pub struct Outcome {
    pub elapsed: u64,
    /// Those that ran on the core in whose range they began.
    pub own_pieces: u64,
}

enum Step {
    Answer(Part),
    Call(std::vec::IntoIter<Part>),
    Enter,
    /// With its slot.
    Take(usize),
    /// With its slot, and the victim's.
    Steal(usize, usize),
    Leave,
}

pub fn launch(shape: Shape, workers: Workers) -> Outcome {
    let layout: Layout = machine::layout();
    let share = Share::new(PIECES, Cost::Likely(NANOSECONDS_PER_CORE * CORES as u64), CORES, false);
    let (mut job, mut slots) = (Line::new(0), vec![Line::new(0); CORES]);
    let (mut is_called, mut runs) = ([false; CORES], vec![0; PIECES as usize]);
    let (mut events, mut outcome) = (Events::new(), Outcome { elapsed: 0, own_pieces: 0 });
    is_called[0] = true;
    events.push(0, SETTING_UP, Step::Answer(Part { units: 0..CORES, threads: share.width() }));
    while let Some((core, time, step)) = events.pop() {
        let (time, step) = match step {
            Step::Answer(part) => (time, Step::Call(layout.fan_out(part, core, true).into_vec().into_iter())),
            Step::Call(mut parts) => match parts.next() {
                Some(part) => {
                    let other = part.units.clone().find(|&unit| !is_called[unit]).expect("a part has room");
                    is_called[other] = true;
                    // A call counts a reference to the job, and writes to the unit. The other core reads that back.
                    let sent = job.write(core, time) + transfer(core, other);
                    let (sent, delay) = match workers {
                        Workers::Spinning => (sent, 2 * transfer(core, other)),
                        Workers::Asleep { call, delay } => (sent + call, delay),
                    };
                    events.push(other, sent + delay, Step::Answer(part));
                    (sent, Step::Call(parts))
                }
                None => (time, Step::Enter),
            },
            Step::Enter => {
                let slot = share.join(&layout, 0..CORES, core).expect("each core has a slot");
                (slots[slot].write(core, job.write(core, time)), Step::Take(slot))
            }
            Step::Take(slot) => match share.take(slot) {
                Some(pieces) => {
                    pieces.clone().for_each(|piece| runs[piece as usize] += 1);
                    let is_own = |piece: &u64| piece * CORES as u64 / PIECES == core as u64;
                    outcome.own_pieces += pieces.clone().filter(is_own).count() as u64;
                    (slots[slot].write(core, time) + CHUNK + shape.time(pieces), Step::Take(slot))
                }
                None => {
                    let mut time = slots[slot].read(core, time);
                    let victim = share.victim(&layout, 0..CORES, slot, |glance| {
                        let arrivals = glance.iter().map(|&other| slots[other].read(core, time));
                        time = arrivals.fold(time, u64::max) + HIT * glance.len() as u64;
                    });
                    (time, victim.map_or(Step::Leave, |victim| Step::Steal(slot, victim)))
                }
            },
            Step::Steal(slot, victim) => {
                share.steal(slot, victim);
                let taken = slots[victim].write(core, time);
                (slots[slot].write(core, taken), Step::Take(slot))
            }
            Step::Leave => {
                outcome.elapsed = job.write(core, time);
                continue;
            }
        };
        events.push(core, time, step);
    }
    assert!(runs.iter().all(|&count| count == 1));
    outcome
}
