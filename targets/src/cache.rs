//! How accesses with a stride meet a set-associative cache.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cache {
    /// A power of two, as `sets` is.
    pub line_bytes: u64,
    pub sets: u64,
    pub ways: u64,
}

impl Cache {
    /// How many successive accesses share a line.
    pub fn accesses_per_line(self, stride: i64) -> u64 {
        self.line_bytes.checked_div(stride.unsigned_abs()).map_or(u64::MAX, |count| count.max(1))
    }

    /// How many successive accesses have their lines in the cache at once. A stride with many factors of two keeps to
    /// few sets.
    pub fn accesses_held(self, stride: i64) -> u64 {
        let lines_apart = (1_u64 << stride.trailing_zeros().min(32)) / self.line_bytes;
        let sets = (self.sets / lines_apart.max(1)).max(1);
        (sets * self.ways).saturating_mul(self.accesses_per_line(stride))
    }
}

#[cfg(test)]
mod tests {
    use super::Cache;

    /// Follows each access to its set, until one has more lines than ways.
    fn simulate(cache: Cache, stride: u64) -> u64 {
        let mut sets = vec![Vec::new(); cache.sets as usize];
        let fits = |access: &u64| {
            let line = access * stride / cache.line_bytes;
            let set: &mut Vec<u64> = &mut sets[(line % cache.sets) as usize];
            set.extend((!set.contains(&line)).then_some(line));
            set.len() as u64 <= cache.ways
        };
        (0..).take_while(fits).count() as u64
    }

    #[test]
    fn the_model_agrees_with_a_simulated_cache() {
        let cache = Cache { line_bytes: 64, sets: 64, ways: 8 };
        for stride in [1, 4, 64, 192, 256, 1024, 2048, 3 * 2048, 4096, 1 << 20] {
            assert_eq!(cache.accesses_held(stride), simulate(cache, stride as u64), "{stride}");
        }
    }
}
