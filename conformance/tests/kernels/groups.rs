//! Sub-groups, work-group collectives, and groups of uneven size.

use std::fmt::Write;

use davit_conformance::opencl3::error_codes::CL_INVALID_WORK_GROUP_SIZE;
use davit_conformance::opencl3::kernel::{CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, Kernel, get_kernel_sub_group_info};
use davit_conformance::{Program, Range, args, at_every_level, context};

/// Global and local sizes: whole sub-groups, a short last one, sub-groups that cross rows, and short last groups.
const SHAPES: [([usize; 3], [usize; 3]); 7] = [
    ([64, 1, 1], [32, 1, 1]),
    ([107, 1, 1], [64, 1, 1]),
    ([50, 1, 1], [21, 1, 1]),
    ([16, 4, 2], [8, 2, 2]),
    ([10, 7, 3], [3, 5, 2]),
    ([20, 3, 1], [16, 2, 1]),
    ([3, 1, 1], [1, 1, 1]),
];

/// What a work-item can know of itself and its group, by the specification.
struct Item<'a> {
    /// The `x` of each work-item in the group, and in the sub-group.
    group: &'a [i32],
    sub_group: &'a [i32],
    place: usize,
    lane: usize,
    width: usize,
    size: [usize; 3],
    enqueued: [usize; 3],
}

/// Statements that set `r` from `x`, and what it then is.
type Case = (&'static str, fn(&Item) -> i32);

fn points(size: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..size.iter().product()).map(move |at: usize| [at % size[0], at / size[0] % size[1], at / size[0] / size[1]])
}

fn sub_group_size(program: &Program) -> usize {
    let (kernel, mut local) = (Kernel::create(&program.0, "k").unwrap(), 64usize);
    let (device, query) = (context().default_device(), CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE);
    get_kernel_sub_group_info(kernel.get(), device, query, size_of::<usize>(), (&raw mut local).cast()).unwrap().into()
}

/// Runs the cases as one kernel in every shape, and gives the size of its sub-groups.
fn check(cases: &[Case]) -> usize {
    check_with("", cases)
}

fn check_with(attribute: &str, cases: &[Case]) -> usize {
    let mut source = attribute.to_owned()
        + "kernel void k(global int *out, global const int *in, global volatile int *lock) {
        local int shared[64];
        int x = in[get_global_linear_id()], r;
        uint lane = get_sub_group_local_id(), size = get_sub_group_size(), place = get_local_linear_id();";
    for (at, (statements, _)) in cases.iter().enumerate() {
        writeln!(source, "{{ {statements}; }} out[get_global_linear_id() * {} + {at}] = r;", cases.len()).unwrap();
    }
    let program = Program::with_options(&(source + "}"), "-cl-std=CL3.0");
    let width = sub_group_size(&program);
    for (global, enqueued) in SHAPES {
        let input: Vec<i32> = (0..global.iter().product::<usize>() as i32).map(|n| n * 37 % 101 - 40).collect();
        let mut out = vec![0; input.len() * cases.len()];
        program.run("k", Range::new(global).local(enqueued), args![&mut out, &input, &mut [0]]);
        for first in points(global).filter(|id| (0..3).all(|at| id[at] % enqueued[at] == 0)) {
            let size = [0, 1, 2].map(|at| enqueued[at].min(global[at] - first[at]));
            let index = |id: [usize; 3]| (0..3).rev().fold(0, |outer, at| outer * global[at] + first[at] + id[at]);
            let group: Vec<i32> = points(size).map(|id| input[index(id)]).collect();
            for (place, id) in points(size).enumerate() {
                let sub_group = group.chunks(width).nth(place / width).unwrap();
                let item = Item { group: &group, sub_group, place, lane: place % width, width, size, enqueued };
                for (&got, (text, oracle)) in out[index(id) * cases.len()..].iter().zip(cases) {
                    assert_eq!(got, oracle(&item), "`{text}` at {id:?} of the group at {first:?} in {global:?}");
                }
            }
        }
    }
    width
}

/// A bit for each lane whose `x` passes the test.
fn votes(item: &Item, test: impl Fn(i32) -> bool) -> i32 {
    item.sub_group.iter().rev().fold(0, |bits, &x| bits << 1 | i32::from(test(x)))
}

#[test]
fn work_items_know_their_places() {
    at_every_level(|| {
        check(&[
            ("r = place", |it| it.place as i32),
            ("r = lane", |it| it.lane as i32),
            ("r = size", |it| it.sub_group.len() as i32),
            ("r = get_sub_group_id()", |it| (it.place / it.width) as i32),
            ("r = get_max_sub_group_size()", |it| it.width as i32),
            ("r = get_num_sub_groups()", |it| it.group.len().div_ceil(it.width) as i32),
            ("r = get_enqueued_num_sub_groups()", |it| it.enqueued.iter().product::<usize>().div_ceil(it.width) as i32),
            ("r = get_local_size(0) * 100 + get_local_size(1)", |it| (it.size[0] * 100 + it.size[1]) as i32),
            ("r = get_enqueued_local_size(1)", |it| it.enqueued[1] as i32),
        ]);
    });
}

#[test]
fn a_kernel_gets_the_sub_group_size_that_it_requires() {
    at_every_level(|| {
        let cases: [Case; 6] = [
            ("r = get_sub_group_id() * 100 + lane", |it| (it.place / it.width * 100 + it.lane) as i32),
            ("r = sub_group_reduce_add(x)", |it| it.sub_group.iter().sum()),
            ("r = sub_group_ballot(x > 0).x", |it| votes(it, |x| x > 0)),
            ("r = sub_group_ballot_bit_count(get_sub_group_ge_mask())", |it| (it.width - it.lane) as i32),
            ("r = work_group_reduce_add((long)x)", |it| it.group.iter().sum()),
            ("r = work_group_scan_inclusive_add(x)", |it| it.group[..=it.place].iter().sum()),
        ];
        for size in [1, 2, 4, 16, 32] {
            assert_eq!(check_with(&format!("__attribute__((intel_reqd_sub_group_size({size})))"), &cases), size);
        }
    });
}

#[test]
fn a_required_size_that_cannot_be_given_fails_the_build() {
    let source = "__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global int *p) {
        while (atomic_xchg(p, 1)) {}
        p[1] = sub_group_reduce_add(1);
    }";
    let log = Program::try_build(source, "").unwrap_err();
    assert!(log.contains("requires sub-groups of 16") && log.contains("the only size is 1"), "{log}");
}

#[test]
fn a_sub_group_exchanges_and_combines_values() {
    at_every_level(|| {
        check(&[
            ("r = sub_group_reduce_add(x)", |it| it.sub_group.iter().sum()),
            ("r = sub_group_reduce_max((double)x)", |it| *it.sub_group.iter().max().unwrap()),
            ("r = sub_group_scan_inclusive_min((char)x)", |it| *it.sub_group[..=it.lane].iter().min().unwrap()),
            ("r = sub_group_scan_exclusive_add((float)x)", |it| it.sub_group[..it.lane].iter().sum()),
            ("r = sub_group_scan_exclusive_max(x)", |it| {
                it.sub_group[..it.lane].iter().fold(i32::MIN, |a, &b| a.max(b))
            }),
            ("r = sub_group_broadcast((long3)(0, 0, x), size - 1).z", |it| *it.sub_group.last().unwrap()),
            ("r = sub_group_shuffle((short)x, abs(x) % size)", |it| {
                it.sub_group[it.sub_group[it.lane].unsigned_abs() as usize % it.sub_group.len()]
            }),
            ("r = sub_group_shuffle_up(x, 3); if (lane < 3) r = 0", |it| {
                it.lane.checked_sub(3).map_or(0, |lane| it.sub_group[lane])
            }),
            ("r = sub_group_rotate(x, -1); if (size < get_max_sub_group_size()) r = 0", |it| {
                if it.sub_group.len() < it.width { 0 } else { it.sub_group[(it.lane + it.width - 1) % it.width] }
            }),
            ("r = sub_group_any(x > 50) * 2 + sub_group_all(x > -30)", |it| {
                i32::from(votes(it, |x| x > 50) != 0) * 2 + i32::from(votes(it, |x| x <= -30) == 0)
            }),
            ("r = sub_group_ballot_exclusive_scan(sub_group_ballot(x < 0))", |it| {
                it.sub_group[..it.lane].iter().filter(|&&x| x < 0).count() as i32
            }),
            ("shared[place] = x; sub_group_barrier(CLK_LOCAL_MEM_FENCE); r = shared[place - lane]", |it| {
                it.sub_group[0]
            }),
        ]);
    });
}

#[test]
fn lanes_part_and_meet_again_as_the_source_says() {
    at_every_level(|| {
        check(&[
            ("if (x & 1) r = sub_group_ballot(1).x; else r = sub_group_ballot(1).x", |it| {
                votes(it, |x| x & 1 == it.sub_group[it.lane] & 1)
            }),
            ("r = x < 0 ? sub_group_broadcast_first(x) : sub_group_elect()", |it| match it.sub_group[it.lane] {
                ..0 => *it.sub_group.iter().find(|&&x| x < 0).unwrap(),
                _ => it.sub_group[..it.lane].iter().all(|&x| x < 0).into(),
            }),
            ("if (get_sub_group_id() & 1) r = sub_group_reduce_add(x); else r = 7", |it| {
                if it.place / it.width % 2 == 1 { it.sub_group.iter().sum() } else { 7 }
            }),
            // The outer loop carries no value, and starts with the inner one.
            (
                "shared[place] = abs(x) % 5;
                 for (;;) {
                     while (shared[place] > 0) shared[place]--;
                     r = sub_group_ballot(1).x;
                     if (shared[place]-- < 0) break;
                 }",
                |it| votes(it, |_| true),
            ),
            // After the barrier, the rest of the loop is entered at two places.
            (
                "r = 0;
                 for (int round = 0; round < in[0] + 44; round++) {
                     r += sub_group_ballot(1).x;
                     if (round & 1) {
                         barrier(CLK_LOCAL_MEM_FENCE);
                         if (round & 2) continue;
                     } else if (x < 0) {
                         continue;
                     }
                     r += sub_group_ballot(1).x;
                 }",
                |it| 5 * votes(it, |_| true) + if it.sub_group[it.lane] < 0 { 0 } else { 2 * votes(it, |x| x >= 0) },
            ),
        ]);
    });
}

#[test]
fn a_work_group_combines_values() {
    at_every_level(|| {
        check(&[
            ("r = work_group_reduce_add(x)", |it| it.group.iter().sum()),
            ("r = work_group_reduce_min((float)x)", |it| *it.group.iter().min().unwrap()),
            ("r = 0; for (int i = 0; i < in[0] + 43; i++) r = work_group_reduce_max(x + r)", |it| {
                3 * it.group.iter().max().unwrap()
            }),
            ("r = work_group_scan_inclusive_add((long)x)", |it| it.group[..=it.place].iter().sum()),
            ("r = work_group_scan_exclusive_max(x)", |it| it.group[..it.place].iter().fold(i32::MIN, |a, &b| a.max(b))),
            ("r = work_group_broadcast(x, get_local_size(0) - 1, 0, 0)", |it| it.group[it.size[0] - 1]),
            ("r = work_group_all(x > -39)", |it| it.group.iter().all(|&x| x > -39).into()),
            ("for (r = 0; work_group_any(x > r * 20); r++)", |it| (*it.group.iter().max().unwrap().max(&0) + 19) / 20),
        ]);
    });
}

#[test]
fn a_kernel_that_takes_a_lock_has_sub_groups_of_one() {
    let locking = "while (atomic_cmpxchg(lock, 0, 1)); atomic_xchg(lock, 0); r = work_group_scan_inclusive_add(x)";
    let twice: Case =
        ("r = work_group_reduce_max(x + work_group_reduce_max(x))", |it| 2 * it.group.iter().max().unwrap());
    assert_eq!(check(&[(locking, |it| it.group[..=it.place].iter().sum()), twice]), 1);
    assert_eq!(check(&[("r = size", |it| it.sub_group.len() as i32)]), 8);
}

#[test]
fn the_last_group_may_be_short_only_where_the_options_allow() {
    let source = "__attribute__((reqd_work_group_size(16, 1, 1)))
        kernel void k(global int *out) { out[get_global_id(0)] = get_local_size(0); }";
    let (range, mut out) = (|items: usize| Range::new(items).local(16), [0; 32]);
    for options in ["", "-cl-std=CL3.0 -cl-uniform-work-group-size"] {
        let outcome = Program::with_options(source, options).try_run("k", range(21), args![&mut out]);
        assert_eq!(outcome.map_err(|error| error.0), Err(CL_INVALID_WORK_GROUP_SIZE), "{options}");
    }
    let program = Program::with_options(source, "-cl-std=CL2.0");
    program.run("k", range(32), args![&mut out]);
    program.run("k", range(21), args![&mut out]);
    assert_eq!(out[..], [&[16; 16][..], &[5; 5], &[16; 11]].concat());
}
