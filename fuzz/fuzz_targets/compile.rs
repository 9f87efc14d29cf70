//! The whole front end: a source gives an error, or valid IR that its stored form gives again.

#![no_main]

use davit_frontend::{Options, compile, recompile};
use libfuzzer_sys::Corpus;

/// A faulty source seldom mutates into a sound one, and long ones would crowd the sound ones out of the corpus.
const LONGEST_FAULTY: usize = 100;

libfuzzer_sys::fuzz_target!(|source: &[u8]| -> Corpus {
    let output = compile(source, &[], &Options::default());
    let Some(unit) = output.unit else {
        let blames_library =
            output.log.lines().any(|line| line.starts_with("<built-in>") && line.contains(": error: "));
        assert!(output.log.contains("error: ") && !blames_library, "{}", output.log);
        return if source.len() <= LONGEST_FAULTY { Corpus::Keep } else { Corpus::Reject };
    };
    if let Err(error) = davit_ir::verify_module(&unit.module) {
        panic!("{error}");
    }
    let again = recompile(&unit.preprocessed);
    assert_eq!(again.unit.expect(&again.log).module.to_string(), unit.module.to_string());
    Corpus::Keep
});

// Changing bytes seldom leaves a source that parses, so most mutations put whole words or phrases in another's place.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    if seed % 4 == 0 || size == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    let mutant = mutate(&data[..size], &mut fastrand::Rng::with_seed(seed.into()));
    let length = mutant.len().min(max_size);
    data[..length].copy_from_slice(&mutant[..length]);
    length
});

/// Sets of things that can stand for one another. `@` is a phrase from the source, and `~` a space.
const ALTERNATIVES: &str = include_str!("../alternatives.txt");

fn mutate(source: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let words: Vec<_> = source.chunk_by(|a, b| is_word(a) && is_word(b)).collect();
    let target = phrase(&words, random);
    let sets: Vec<_> = ALTERNATIVES.split("\n\n").collect();
    let own_set = sets.iter().find(|set| set.split_whitespace().any(|word| word.as_bytes() == words[target.start]));
    let (set, target) = match own_set {
        Some(set) if random.u8(..4) > 0 => (set, target.start..target.start + 1),
        _ => (&sets[if random.bool() { 0 } else { random.usize(..sets.len()) }], target),
    };
    let choices: Vec<_> = set.split_whitespace().collect();
    let mut mutant = words[..target.start].concat();
    for byte in choices[random.usize(..choices.len())].bytes() {
        match byte {
            b'@' => mutant.extend(words[if random.bool() { target.clone() } else { phrase(&words, random) }].concat()),
            b'~' => mutant.push(b' '),
            _ => mutant.push(byte),
        }
    }
    [mutant, words[target.end..].concat()].concat()
}

/// A word, with the brackets that follow it and all that is in them.
fn phrase(words: &[&[u8]], random: &mut fastrand::Rng) -> std::ops::Range<usize> {
    let start = (0..4).map(|_| random.usize(..words.len())).find(|&at| words[at] != b" ").unwrap_or(0);
    let step = |word: &[u8]| i32::from(b"([{".contains(&word[0])) - i32::from(b")]}".contains(&word[0]));
    let (mut depth, mut end) = (step(words[start]), start + 1);
    while end < words.len() && (depth > 0 || step(words[end]) > 0) {
        depth += step(words[end]);
        end += 1;
    }
    start..end
}
