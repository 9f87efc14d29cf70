//! Changes a SPIR-V module in ways that mostly leave it divided into instructions.

const HEADER_WORDS: usize = 5;

pub fn mutate(module: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let words: Vec<_> = module.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
    let Some((header, mut rest)) = words.split_at_checked(HEADER_WORDS) else { return module.into() };
    let mut all = Vec::new();
    while let Some(inst) = rest.first().and_then(|first| rest.split_off(..(first >> 16).max(1) as usize)) {
        all.push(inst.to_vec());
    }
    if all.len() > 4 {
        (0..random.u8(1..=3)).for_each(|_| change(&mut all, random));
    }
    all.iter_mut().for_each(|inst| inst[0] = (inst.len() as u32) << 16 | inst[0] & 0xffff);
    header.iter().chain(all.iter().flatten()).flat_map(|word| word.to_le_bytes()).collect()
}

fn change(all: &mut Vec<Vec<u32>>, random: &mut fastrand::Rng) {
    let (at, other) = (random.usize(..all.len()), all[random.usize(..all.len())].clone());
    let (word, borrowed) = (random.usize(..all[at].len()), other[random.usize(..other.len())]);
    match random.u8(..12) {
        0 => _ = all.remove(at),
        1 => all.insert(at, other),
        2 => all[at].truncate(word + 1),
        3 => all[at].push(borrowed),
        4 => all[at][0] = other[0],
        5 => all[at][0] = random.u32(..370),
        6 => all[at][word] = [0, 1, 2, 3, 16, 64, 1 << 31, u32::MAX][random.usize(..8)],
        7 | 8 => all[at][word] = all[at][word].wrapping_add_signed(random.i32(-4..=4)),
        // The same operand of another instruction is often of the same kind, such as a type.
        _ => all[at][word] = other.get(word).copied().unwrap_or(borrowed),
    }
}
