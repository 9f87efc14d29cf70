//! Who is called and who is robbed, on machines larger than the one that runs the tests.

use std::ops::Range;

use davit_scheduler::{Cost, Layout, Part, Share};
use davit_system::os::{Cpu, Topology};

/// Two threads in each core, `cache` in each last-level cache, and two nodes.
fn machine(cpus: usize, cache: usize) -> Layout {
    let cpu = |number: usize| {
        let [node, cache, core] = [cpus / 2, cache, 2].map(|size| Some(number / size));
        Cpu { number, domains: [node, node, None, cache, core, core, core], cache_bytes: 0 }
    };
    Layout::new(Topology { cpus: (0..cpus).map(cpu).collect(), line_bytes: None }, cpus)
}

/// Follows every call. Gives the units that work, and the most calls that any has made.
fn wake(layout: &Layout, units: Range<usize>, threads: usize, home: usize) -> (Vec<usize>, usize) {
    let (mut working, mut callers, mut most) = (vec![home], vec![(home, Part { units, threads })], 0);
    while let Some((unit, part)) = callers.pop() {
        let calls = layout.fan_out(part, unit, true);
        most = most.max(calls.len());
        for part in calls {
            let called = part.units.clone().find(|unit| !working.contains(unit)).expect("a part has room");
            working.push(called);
            callers.push((called, part));
        }
    }
    working.sort_unstable();
    (working, most)
}

#[test]
fn exactly_the_wanted_threads_come() {
    for layout in [machine(96, 6), machine(112, 56), machine(120, 2)] {
        for units in [0..96, 5..6, 3..21, 41..90] {
            for (threads, home) in (1..=units.len()).zip(units.clone().rev().step_by(7).cycle()) {
                let (working, _) = wake(&layout, units.clone(), threads, home);
                assert_eq!(working.len(), threads);
                assert!(working.iter().all(|unit| units.contains(unit)));
            }
        }
    }
}

#[test]
fn no_thread_wakes_many() {
    let (working, most) = wake(&machine(2048, 16), 0..2048, 2048, 1000);
    assert!(working.len() == 2048 && most <= 50, "{most}");
}

#[test]
fn near_cores_come_first_and_second_threads_last() {
    let layout = machine(128, 16);
    let in_each_cache = |threads| {
        let (working, _) = wake(&layout, 0..128, threads, 100);
        std::array::from_fn(|cache| working.iter().filter(|&unit| unit / 16 == cache).count())
    };
    assert_eq!(in_each_cache(8), [0, 0, 0, 0, 0, 0, 8, 0]);
    assert_eq!(in_each_cache(32), [0, 0, 0, 0, 8, 8, 8, 8]);
    assert_eq!(in_each_cache(70), [8, 8, 8, 8, 8, 8, 14, 8]);
}

#[test]
fn a_unit_gets_the_same_pieces_whoever_comes_first() {
    let layout = machine(64, 16);
    for units in [[9, 40, 63], [63, 9, 40]] {
        let share = Share::new(6400, Cost::Unknown, 64, false);
        for unit in units {
            assert_eq!(share.take(share.join(&layout, 0..64, unit).unwrap()).unwrap().start, unit as u64 * 100);
        }
    }
}

#[test]
fn a_thief_goes_outwards() {
    let (layout, share) = (machine(64, 16), Share::new(6400, Cost::Unknown, 64, false));
    let empty = |slot| while share.take(slot).is_some() {};
    empty(40);
    let victims = std::iter::from_fn(|| share.victim(&layout, 0..64, 40, |_| ()).inspect(|&victim| empty(victim)));
    let victims: Vec<_> = victims.collect();
    assert_eq!((victims.len(), victims[0]), (63, 41));
    assert!(victims[..15].iter().all(|victim| (32..48).contains(victim)));
    assert!(victims[15..31].iter().all(|victim| (48..64).contains(victim)));
}

#[test]
fn any_number_of_pieces_is_covered_once() {
    let layout = machine(4, 2);
    for pieces in [1, 3, 1000, u32::MAX.into(), 1 << 32, u64::MAX] {
        for (cost, is_ordered) in [(Cost::Likely(0), false), (Cost::Unknown, false), (Cost::Unknown, true)] {
            let (share, mut taken) = (Share::new(pieces, cost, 4, is_ordered), Vec::new());
            let own = share.join(&layout, 0..4, 2).unwrap();
            loop {
                taken.extend(std::iter::from_fn(|| share.take(own)));
                let Some(victim) = share.victim(&layout, 0..4, own, |_| ()) else { break };
                share.steal(own, victim);
            }
            assert!(!is_ordered || taken.is_sorted_by_key(|range| range.start));
            taken.sort_by_key(|range| range.start);
            assert_eq!(taken.iter().try_fold(0, |end, range| (range.start == end).then_some(range.end)), Some(pieces));
        }
    }
}
