//! For comparison, a model of the simplest design, with the same costs. One lock guards the scheduler, the caller wakes
//! every worker while it holds that, and all claim shrinking chunks from one counter. The lock is an ideal one, on which
//! no thread ever sleeps.

use crate::machine::{CHUNK, CORES, Line, transfer};
use crate::{Events, PIECES, Shape, Workers};

enum Step {
    Enter,
    Claim,
    Leave,
}

/// Gives the time that it takes.
pub fn launch(shape: Shape, workers: Workers) -> u64 {
    let (mut lock, mut counter, mut events) = (Line::new(0), Line::new(0), Events::new());
    let (call, delay) = if let Workers::Asleep { call, delay } = workers { (call, delay) } else { (0, 0) };
    let unlocked = lock.hold(0, 0, 1_000 + call * (CORES as u64 - 1));
    events.push(0, unlocked, Step::Enter);
    for core in 1..CORES {
        events.push(core, unlocked.max(core as u64 * call + delay), Step::Enter);
    }
    let (mut next, mut elapsed, mut holder) = (0, 0, 0);
    // Under the lock a thread changes the job's record, which is in another line.
    let mut locked = |core, time| lock.hold(core, time, transfer(std::mem::replace(&mut holder, core), core));
    while let Some((core, time, step)) = events.pop() {
        match step {
            Step::Enter => events.push(core, locked(core, time), Step::Claim),
            Step::Claim if next == PIECES => events.push(core, counter.read(core, time), Step::Leave),
            Step::Claim => {
                let start = next;
                next += ((PIECES - start) / (4 * CORES as u64)).max(1);
                events.push(core, counter.write(core, time) + CHUNK + shape.time(start..next), Step::Claim);
            }
            Step::Leave => elapsed = locked(core, time),
        }
    }
    elapsed
}
