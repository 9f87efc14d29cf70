//! The real scheduler under shuttle, which tries many orders of its threads' steps. A deadlock fails a test.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use davit_system::os::{Cpu, Topology};
use shuttle::rand::{Rng, thread_rng};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::{Config, Runner, thread};

use crate::platform::sync::Latch;
use crate::*;

pub const CPUS: usize = 4;
const IN_ORDER: Ordering = Ordering { follows_all: true, is_barrier: true };
const OUT_OF_ORDER: Ordering = Ordering { follows_all: false, is_barrier: false };

pub fn below(end: usize) -> usize {
    thread_rng().gen_range(0..end)
}

/// `SCHEDULES` says how many of each kind to try.
fn check(test: fn(&'static Scheduler)) {
    check_with(|_| usize::MAX, test);
}

fn check_with(most_threads: fn(usize) -> usize, test: fn(&'static Scheduler)) {
    // Two nodes, so that calls fan out.
    let topology = || {
        let cpu = |number| Cpu { number, domains: [Some(number / 2); _], cache_bytes: 0 };
        Topology { cpus: (0..CPUS).map(cpu).collect(), line_bytes: None }
    };
    let run = move || {
        let scheduler = Scheduler::new(Resources { units: CPUS, topology, most_threads });
        let _lease = scheduler.lease();
        test(scheduler);
    };
    let schedules = std::env::var("SCHEDULES").map_or(300, |count| count.parse().unwrap());
    let mut config = Config::new();
    (config.stack_size, config.silence_warnings) = (1 << 20, true);
    Runner::new(RandomScheduler::new_from_seed(1, schedules), config.clone()).run(run);
    Runner::new(PctScheduler::new_from_seed(1, 4, schedules), config).run(run);
}

type Body = Box<dyn Fn(u64) -> Result<(), Failed> + Send + Sync>;

/// Checks that each piece runs once, and before the end.
struct Probe {
    runs: Vec<AtomicU32>,
    cost: Cost,
    is_ordered: bool,
    body: Body,
    failures: AtomicU32,
}

fn task(
    pieces: usize,
    cost: Cost,
    body: impl Fn(u64) -> Result<(), Failed> + Send + Sync + 'static,
) -> Option<Box<dyn Task>> {
    let runs = (0..pieces).map(|_| AtomicU32::new(0)).collect();
    Some(Box::new(Probe { runs, cost, is_ordered: below(4) == 0, body: Box::new(body), failures: AtomicU32::new(0) }))
}

impl Task for Probe {
    fn pieces(&self) -> u64 {
        self.runs.len() as u64
    }

    fn cost(&self) -> Cost {
        self.cost
    }

    fn is_ordered(&self) -> bool {
        self.is_ordered
    }

    fn run(&self, mut pieces: Range<u64>) -> Result<(), Failed> {
        pieces.try_for_each(|piece| {
            (self.body)(piece).inspect_err(|_| _ = self.failures.fetch_add(1, SeqCst))?;
            assert_eq!(self.runs[piece as usize].fetch_add(1, SeqCst), 0);
            Ok(())
        })
    }

    fn finish(self: Box<Self>, _: u64, _: u64) -> i32 {
        if self.failures.load(SeqCst) > 0 {
            return -1;
        }
        assert!(self.runs.iter().all(|runs| runs.load(SeqCst) == 1));
        COMPLETE
    }

    fn interrupt(&self) {}
}

fn any_cost() -> Cost {
    [Cost::Likely(0), Cost::Likely(30_000), Cost::Unknown][below(3)]
}

fn any_task() -> Option<Box<dyn Task>> {
    task(1 + below(7), any_cost(), |_| Ok(()))
}

fn any_caller() -> Caller {
    [Caller::Expected, Caller::Absent][below(2)]
}

fn part(units: Range<usize>, bounds: Bounds) -> Partition {
    Partition { start: units.start, end: units.end, bounds }
}

/// Waits as a program does that never calls the driver again.
fn await_callbacks(scheduler: &'static Scheduler, nodes: &[Arc<Node>], start: impl FnOnce()) {
    let latches = nodes.iter().map(|node| {
        let latch = Arc::new(Latch::default());
        let theirs = latch.clone();
        scheduler.call_back(node, COMPLETE, Box::new(move |_| theirs.open()));
        latch
    });
    let latches: Vec<_> = latches.collect();
    start();
    latches.iter().for_each(|latch| _ = latch.wait(None));
}

fn on_two_threads(work: impl Fn(usize) + Clone + Send + 'static) {
    let theirs = work.clone();
    let other = thread::spawn(move || theirs(1));
    work(0);
    other.join().unwrap();
}

fn chain(scheduler: &'static Scheduler) {
    let (stream, done) = (scheduler.stream(scheduler.whole()), Arc::new(AtomicUsize::new(0)));
    let mut total = 0;
    for pieces in [1 + below(7), 1 + below(7), 1 + below(7)] {
        let (done, earlier) = (done.clone(), total..total + pieces);
        let body = move |_| {
            assert!(earlier.contains(&done.fetch_add(1, SeqCst)));
            Ok(())
        };
        stream.submit((IN_ORDER, any_caller()), task(pieces, any_cost(), body), []);
        total += pieces;
    }
    stream.finish();
    assert_eq!(done.load(SeqCst), total);
}

#[test]
fn a_stream_runs_in_order() {
    check(chain);
}

#[test]
fn two_threads_have_a_stream_each() {
    check(|scheduler| on_two_threads(move |_| chain(scheduler)));
}

#[test]
fn jobs_run_when_the_system_refuses_threads() {
    check_with(|_| below(3), |scheduler| on_two_threads(move |_| chain(scheduler)));
}

#[test]
fn no_job_is_left_pending_in_partitions_that_overlap() {
    check(|scheduler| {
        let signal = Node::signal();
        let partitions = [0..1, 0..1, 0..2, 1..3, 2..3, 1..2];
        let streams = partitions.map(|units| scheduler.stream(part(units, Bounds::Count)));
        // None is narrow, so no watcher comes to make up for a lost call.
        let job = || task(1 + below(3), Cost::Unknown, |_| Ok(()));
        let nodes = streams.map(|stream| stream.submit((IN_ORDER, Caller::Absent), job(), [&signal]));
        await_callbacks(scheduler, &nodes, || scheduler.signal(&signal, COMPLETE));
    });
}

#[test]
fn work_goes_on_for_a_thread_that_never_waits() {
    check(|scheduler| {
        on_two_threads(move |_| {
            let stream = scheduler.stream(scheduler.whole());
            for _ in 0..2 {
                let latch = Arc::new(Latch::default());
                let theirs = latch.clone();
                let open = move |_| {
                    theirs.open();
                    Ok(())
                };
                stream.submit(([IN_ORDER, OUT_OF_ORDER][below(2)], Caller::Expected), task(1, any_cost(), open), []);
                latch.wait(None);
            }
        });
    });
}

/// Each piece ends only once the other has begun.
fn meeting() -> impl Fn(u64) -> Result<(), Failed> + Clone {
    let latches = Arc::new([Latch::default(), Latch::default()]);
    move |piece| {
        latches[piece as usize].open();
        latches[1 - piece as usize].wait(None);
        Ok(())
    }
}

#[test]
fn a_job_that_seemed_small_gets_more_threads() {
    check(|scheduler| {
        let stream = scheduler.stream(scheduler.whole());
        stream.submit((IN_ORDER, any_caller()), task(2, Cost::Likely(0), meeting()), []);
        stream.finish();
    });
}

#[test]
fn independent_commands_run_side_by_side() {
    check(|scheduler| {
        let (stream, meet) = (scheduler.stream(part(0..2, Bounds::Count)), meeting());
        for side in 0..2 {
            let meet = meet.clone();
            stream.submit((OUT_OF_ORDER, Caller::Expected), task(1, Cost::Unknown, move |_| meet(side)), []);
        }
        stream.finish();
    });
}

#[test]
fn a_partition_bounds_all_its_streams() {
    check(|scheduler| {
        let (units, inside) = (1 + below(2), Arc::new(AtomicUsize::new(0)));
        let partition = part(1..1 + units, [Bounds::Count, Bounds::Cpus][below(2)]);
        let count = move |_| {
            assert!(inside.fetch_add(1, SeqCst) < units);
            thread::yield_now();
            inside.fetch_sub(1, SeqCst);
            Ok(())
        };
        on_two_threads(move |_| {
            let stream = scheduler.stream(partition);
            stream.run_here(OUT_OF_ORDER, true, || count(0));
            for _ in 0..2 {
                stream.submit((OUT_OF_ORDER, any_caller()), task(2, any_cost(), count.clone()), []);
            }
            stream.finish();
        });
    });
}

#[test]
fn a_task_that_waits_lends_its_unit() {
    check(|scheduler| {
        let stream = move || scheduler.stream(part(0..1, Bounds::Count));
        let body = move |_| {
            let first = stream().submit((IN_ORDER, any_caller()), any_task(), []);
            let second = stream().submit((IN_ORDER, any_caller()), any_task(), [&first]);
            scheduler.wait([&*second].into_iter());
            Ok(())
        };
        let outer = stream().submit((IN_ORDER, any_caller()), task(1, Cost::Unknown, body), []);
        scheduler.wait([&*outer].into_iter());
        assert_eq!(outer.status(), COMPLETE);
    });
}

#[test]
fn a_signal_races_with_what_waits_for_it() {
    check(|scheduler| {
        let (signals, status) = ([Node::signal(), Node::signal()], -(below(2) as i32));
        let threads = [(signals[0].clone(), COMPLETE), (signals[1].clone(), status)]
            .map(|(signal, status)| thread::spawn(move || scheduler.signal(&signal, status)));
        let streams = [(); 2].map(|()| scheduler.stream(scheduler.whole()));
        let body = move |_| if status < 0 { panic!("it ran after a failure") } else { Ok(()) };
        let first = streams[0].submit((IN_ORDER, any_caller()), task(2, any_cost(), body), &signals);
        let marker = streams[1].submit((IN_ORDER, any_caller()), None, [&first]);
        await_callbacks(scheduler, std::slice::from_ref(&marker), || ());
        assert_eq!([first.status(), marker.status()], [if status < 0 { BLOCKER_FAILED } else { COMPLETE }; 2]);
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn what_is_submitted_after_a_failure_runs() {
    check(|scheduler| {
        let (stream, signal) = (scheduler.stream(scheduler.whole()), Node::signal());
        let submit = |task, after: &[_]| stream.submit((IN_ORDER, any_caller()), task, after);
        let failing = submit(
            task(3, any_cost(), |piece| if piece == 1 { Err(Failed) } else { Ok(()) }),
            std::slice::from_ref(&signal),
        );
        let doomed = [submit(any_task(), &[]), submit(any_task(), &[])];
        scheduler.signal(&signal, COMPLETE);
        scheduler.wait([&*failing].into_iter());
        let later = submit(any_task(), &[]);
        stream.finish();
        assert_eq!([&failing, &doomed[1], &later].map(|node| node.status()), [-1, BLOCKER_FAILED, COMPLETE]);
    });
}
