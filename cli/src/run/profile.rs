//! The table that ends `davit run --profile`.

use std::cmp::Reverse;
use std::time::Duration;

use davit_runtime::{KernelTotals, Tally};

/// A longer name pushes only its own line out of step.
const WIDEST_NAME: usize = 60;
/// A kernel is slow if it takes one part in so many of the time.
const SLOW_SHARE: u32 = 20;

pub fn table(tally: &Tally) -> String {
    let (mut kernels, (builds, building)) = (tally.kernels(), tally.builds());
    let front_end = format!("davit: programs built: {builds}, in {} ms\n", milliseconds(building));
    if kernels.is_empty() {
        return front_end + "davit: no kernel was launched\n";
    }
    kernels.sort_by_key(|kernel| Reverse(kernel.run));
    let slow = kernels.iter().map(|kernel| kernel.run).sum::<Duration>() / SLOW_SHARE;
    let heading = ["kernel", "launches", "build, ms", "run, ms", "vector width", ""].map(String::from);
    let rows: Vec<_> = [heading].into_iter().chain(kernels.into_iter().map(|kernel| cells(kernel, slow))).collect();
    let room = rows.iter().map(|[name, ..]| name.chars().count()).max().unwrap_or_default().min(WIDEST_NAME);
    rows.iter().fold(front_end, |text, [name, launches, build, run, widths, remark]| {
        text + format!("{name:<room$} {launches:>10} {build:>11} {run:>11}  {widths:<12}  {remark}").trim_end() + "\n"
    })
}

fn cells(KernelTotals { name, launches, build, run, widths, remark }: KernelTotals, slow: Duration) -> [String; 6] {
    let widths: Vec<_> = widths.iter().map(u64::to_string).collect();
    let remark = if run >= slow { remark } else { String::new() };
    [name, launches.to_string(), milliseconds(build), milliseconds(run), widths.join(", "), remark]
}

fn milliseconds(time: Duration) -> String {
    format!("{:.3}", time.as_secs_f64() * 1e3)
}
