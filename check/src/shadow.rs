//! What is known of each block of memory that the driver has allocated: where it is, which of its bytes have been
//! written, and whether it has been freed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};

const WORD_BITS: u64 = u64::BITS as u64;

/// By start.
static ALL: RwLock<BTreeMap<u64, Arc<Shadow>>> = RwLock::new(BTreeMap::new());

pub struct Shadow {
    /// Unlike its address, no other has it. It is not 0.
    pub serial: u64,
    pub range: Range<u64>,
    /// The bytes on each side that nothing else has.
    margin: u64,
    is_freed: AtomicBool,
    /// A bit for each byte that has been written. It is empty if the host may write at any time.
    written: Box<[AtomicU64]>,
    /// So many of those words are surely full.
    full_words: AtomicU64,
}

/// Keeps a shadow where it can be found.
pub struct Registered(pub Arc<Shadow>);

impl Registered {
    /// It gives nothing if there is no room for the bits.
    pub fn new(range: Range<u64>, margin: u64, starts_unwritten: bool) -> Option<Self> {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        let (words, mut written) =
            (if starts_unwritten { (range.end - range.start).div_ceil(WORD_BITS) } else { 0 }, Vec::new());
        written.try_reserve_exact(words as usize).ok()?;
        written.resize_with(words as usize, AtomicU64::default);
        let (serial, is_freed, full_words) = (SERIAL.fetch_add(1, Relaxed), false.into(), 0.into());
        let shadow = Arc::new(Shadow { serial, range, margin, is_freed, written: written.into(), full_words });
        ALL.write().unwrap_or_else(PoisonError::into_inner).insert(shadow.range.start, shadow.clone());
        Some(Self(shadow))
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        ALL.write().unwrap_or_else(PoisonError::into_inner).remove(&self.0.range.start);
    }
}

impl Shadow {
    /// The one that holds an address, or has it in a margin.
    pub fn at(address: u64) -> Option<Arc<Self>> {
        let all = ALL.read().unwrap_or_else(PoisonError::into_inner);
        let neighbours = all.range(..=address).next_back().into_iter().chain(all.range(address..).next());
        neighbours.map(|(_, shadow)| shadow).find(|shadow| shadow.is_near(address)).cloned()
    }

    pub fn is_near(&self, address: u64) -> bool {
        (self.range.start - self.margin..self.range.end + self.margin).contains(&address)
    }

    pub fn free(&self) {
        self.is_freed.store(true, Relaxed);
    }

    pub fn is_freed(&self) -> bool {
        self.is_freed.load(Relaxed)
    }

    /// Each word that has bits for some of these addresses, with those bits.
    #[inline]
    fn words(&self, Range { start, end }: Range<u64>) -> impl Iterator<Item = (u64, &AtomicU64, u64)> {
        let [start, end] = [start, end].map(|it| it.clamp(self.range.start, self.range.end) - self.range.start);
        let end = end.max(start);
        let indices = start / WORD_BITS..end.div_ceil(WORD_BITS).min(self.written.len() as u64);
        indices.map(move |index| {
            let [low, high] = [start, end].map(|it| it.saturating_sub(index * WORD_BITS).min(WORD_BITS));
            (index, &self.written[index as usize], ((1_u128 << high) - (1_u128 << low)) as u64)
        })
    }

    #[inline]
    pub fn note_write(&self, addresses: Range<u64>) {
        for (_, word, bits) in self.words(addresses).filter(|(_, word, bits)| word.load(Relaxed) & bits != *bits) {
            word.fetch_or(bits, Relaxed);
        }
    }

    /// The target's bytes are as written as the source's were. A source with no shadow is the host's.
    pub fn note_copy(&self, to: Range<u64>, from: u64) {
        let origin = from..from + (to.end - to.start);
        self.note_write(to.clone());
        let Some(source) = Self::at(from) else { return };
        for (index, word, bits) in source.words(origin) {
            let mut gaps = bits & !word.load(Relaxed);
            while gaps != 0 {
                let (first, count) = (gaps.trailing_zeros(), (gaps >> gaps.trailing_zeros()).trailing_ones());
                let start = to.start + (source.range.start + index * WORD_BITS + u64::from(first) - from);
                for (index, word, bits) in self.words(start..start + u64::from(count)) {
                    word.fetch_and(!bits, Relaxed);
                    self.full_words.fetch_min(index, Relaxed);
                }
                gaps &= u64::MAX.unbounded_shl(first + count);
            }
        }
    }

    #[inline]
    pub fn is_written(&self, addresses: Range<u64>) -> bool {
        self.words(addresses).all(|(_, word, bits)| word.load(Relaxed) & bits == bits)
    }

    pub fn is_partly_written(&self, addresses: Range<u64>) -> bool {
        self.written.is_empty() || self.words(addresses).any(|(_, word, bits)| word.load(Relaxed) & bits != 0)
    }

    /// How many of these addresses come before the first that has not been written.
    pub fn written_prefix(&self, addresses: Range<u64>) -> u64 {
        let known = self.range.start + self.full_words.load(Relaxed) * WORD_BITS;
        let gap = |(index, word, bits): (u64, &AtomicU64, u64)| {
            let gaps = bits & !word.load(Relaxed);
            (gaps != 0).then(|| self.range.start + index * WORD_BITS + u64::from(gaps.trailing_zeros()))
        };
        let end = self.words(addresses.start.max(known)..addresses.end).find_map(gap).unwrap_or(addresses.end);
        if addresses.start <= known {
            self.full_words.fetch_max((end - self.range.start) / WORD_BITS, Relaxed);
        }
        end - addresses.start
    }
}
