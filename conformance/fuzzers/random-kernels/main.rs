//! Runs seeded random kernels as scalar and vector code, and compares the results with the interpreter's.

mod case;
mod check;
mod execute;
mod generate;
#[cfg(unix)]
mod isolate;
mod mapping;
mod marked;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use self::case::Case;
use self::check::Failure;
use self::execute::{AVX512_TARGETS, Form, TARGETS, Way, has_avx512};

/// Runs seeded random kernels as scalar and vector code, and compares the results with the interpreter's.
#[derive(Parser)]
struct Options {
    /// How many kernels to try
    #[arg(default_value_t = 1)]
    count: u64,
    /// The first kernel's seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The most statements in a kernel, roughly
    #[arg(long, default_value_t = 24)]
    size: u16,
    /// Run each kernel these ways: "all", "driver" (through the ICD loader), or the likes of "sse2/scalar",
    /// "avx2/vector" and "avx2-cranelift/specialised". By default it runs four ways, which its seed picks.
    #[arg(long, value_parser = parse_ways)]
    way: Option<std::vec::Vec<Way>>,
    /// Have the seed pick three ways with AVX-512 instead. conformance/emulator/avx512 runs them on any host.
    #[arg(long, conflicts_with = "way")]
    avx512: bool,
    /// Shrink each kernel that fails, and print it
    #[arg(long)]
    shrink: bool,
    /// Start no process for each kernel, as on Windows. That is far faster in an emulator, but a crash ends the run.
    #[arg(long)]
    in_process: bool,
    /// Print each kernel and run nothing
    #[arg(long)]
    print: bool,
    /// Launch this file's kernel in place of the seed's own
    #[arg(long)]
    source: Option<PathBuf>,
}

impl Options {
    fn check(&self, case: &Case, ways: &[Way]) -> Result<(), Failure> {
        match self.in_process {
            #[cfg(unix)]
            false => isolate::check(case, ways),
            _ => check::check(case, ways),
        }
    }
}

fn parse_ways(text: &str) -> Result<Vec<Way>, String> {
    let find = |name| Way::compiled(has_avx512()).chain([Way::Driver]).find(|way| way.to_string() == name);
    let named = text.split(',').map(|name| find(name).ok_or(format!("this host has no way called {name}")));
    if text == "all" { Ok(Way::compiled(has_avx512()).collect()) } else { named.collect() }
}

/// Vector code for the best target and one other, scalar code for one, and either specialised or eager code.
fn ways_for(seed: u64) -> Vec<Way> {
    let target = |first: usize, turn: u64| first + turn as usize % (TARGETS.len() - first);
    let mut ways = vec![
        Way::Compiled(target(0, seed), Form::Scalar),
        Way::Compiled(0, Form::Vector),
        Way::Compiled(target(1, seed / 2), Form::Vector),
    ];
    let form = if seed.is_multiple_of(2) { Form::Specialised } else { Form::Eager };
    ways.push(Way::Compiled(target(0, seed / 4), form));
    ways.dedup_by(|a, b| a.is_same_as(*b));
    ways
}

/// Vector code for one target, eager code for the next, and either specialised or scalar code for a third.
fn avx512_ways_for(seed: u64) -> Vec<Way> {
    let forms = [Form::Vector, Form::Eager, if seed % 3 == 2 { Form::Scalar } else { Form::Specialised }];
    let way = |(form, turn)| Way::Compiled(TARGETS.len() + turn as usize % AVX512_TARGETS.len(), form);
    forms.into_iter().zip(seed..).map(way).collect()
}

fn main() -> std::io::Result<ExitCode> {
    let options = Options::parse();
    if options.avx512 && !has_avx512() {
        return Err(std::io::Error::other("this host has no AVX-512"));
    }
    let (mut failures, ways_for) = (0, if options.avx512 { avx512_ways_for } else { ways_for });
    for seed in (options.seed..).take(options.count as usize) {
        let ways = options.way.clone().unwrap_or_else(|| ways_for(seed));
        let mut case = generate::generate(seed, options.size, ways.contains(&Way::Driver));
        let marked = options.source.as_ref().map_or(Ok(case.source), std::fs::read_to_string)?;
        case.source = marked::plain(&marked);
        if options.print {
            println!("{case}");
        } else if let Err(failure) = options.check(&case, &ways) {
            failures += 1;
            println!("seed {seed}: {failure}");
            if options.shrink {
                let (case, failure) = shrink(&options, case, marked, failure);
                println!("/* {failure} */\n{case}");
            }
        }
    }
    if !options.print {
        println!("{failures} of {} kernels failed", options.count);
    }
    Ok(u8::from(failures > 0).into())
}

fn shrink(options: &Options, mut case: Case, marked: String, mut failure: Failure) -> (Case, Failure) {
    let ways = [failure.way.unwrap_or(Way::Compiled(0, Form::Scalar))];
    let mut still_fails = |candidate: &Case| {
        let similar = options.check(candidate, &ways).err().filter(|new| new.resembles(&failure));
        similar.map(|new| failure = new).is_some()
    };
    for index in (0..case.launches.len()).rev() {
        let mut fewer = case.clone();
        fewer.launches.remove(index);
        if !fewer.launches.is_empty() && still_fails(&fewer) {
            case = fewer;
        }
    }
    let marked = marked::shrink(marked, |source| still_fails(&Case { source: source.into(), ..case.clone() }));
    (Case { source: marked::plain(&marked), ..case }, failure)
}
