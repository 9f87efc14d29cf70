//! The instructions that generated code may use.

use std::arch::is_x86_feature_detected;

/// A cap on the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Isa {
    Sse2,
    Sse41,
    Avx,
    Avx2,
}

/// An extension of SSE2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feature {
    Sse3,
    Ssse3,
    Sse41,
    Sse42,
    Popcnt,
    Avx,
    Avx2,
    Fma,
    F16c,
    Bmi1,
    Bmi2,
    Lzcnt,
}

/// Each feature, the lowest cap that allows it, and whether code may use it on this CPU.
fn detect() -> [(Feature, Isa, bool); 12] {
    // Each vector extension's instructions include forms of the earlier ones', which a virtual machine may still hide.
    let sse3 = is_x86_feature_detected!("sse3");
    let ssse3 = sse3 && is_x86_feature_detected!("ssse3");
    let sse41 = ssse3 && is_x86_feature_detected!("sse4.1");
    let sse42 = sse41 && is_x86_feature_detected!("sse4.2");
    let avx = sse42 && is_x86_feature_detected!("avx");
    [
        (Feature::Sse3, Isa::Sse41, sse3),
        (Feature::Ssse3, Isa::Sse41, ssse3),
        (Feature::Sse41, Isa::Sse41, sse41),
        (Feature::Sse42, Isa::Avx, sse42),
        (Feature::Popcnt, Isa::Avx, is_x86_feature_detected!("popcnt")),
        (Feature::Avx, Isa::Avx, avx),
        (Feature::Avx2, Isa::Avx2, avx && is_x86_feature_detected!("avx2")),
        (Feature::Fma, Isa::Avx2, avx && is_x86_feature_detected!("fma")),
        (Feature::F16c, Isa::Avx2, avx && is_x86_feature_detected!("f16c")),
        (Feature::Bmi1, Isa::Avx2, is_x86_feature_detected!("bmi1")),
        (Feature::Bmi2, Isa::Avx2, is_x86_feature_detected!("bmi2")),
        (Feature::Lzcnt, Isa::Avx2, is_x86_feature_detected!("lzcnt")),
    ]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    isa: Isa,
    /// A bit for each [`Feature`].
    features: u16,
    wide: bool,
    avx512: bool,
}

impl Target {
    /// This CPU's features, less those above `cap`. AVX-512 is above every cap. `force_cranelift` turns the wide back
    /// end off.
    pub fn host(cap: Option<Isa>, force_cranelift: bool) -> Self {
        let avx512 = cap.is_none()
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512dq");
        let cap = cap.unwrap_or(Isa::Avx2);
        let table = detect();
        let allowed = table.iter().filter(|&&(_, level, present)| present && level <= cap);
        let features = allowed.fold(0, |bits, &(feature, ..)| bits | 1 << feature as u16);
        let is_whole = |isa: &Isa| *isa <= cap && table.iter().all(|&(_, level, present)| present || level > *isa);
        let isa = [Isa::Avx2, Isa::Avx, Isa::Sse41].into_iter().find(is_whole).unwrap_or(Isa::Sse2);
        let wide = isa == Isa::Avx2 && !force_cranelift;
        Self { isa, features, wide, avx512: wide && avx512 }
    }

    /// The highest level whose every feature is present.
    pub fn isa(self) -> Isa {
        self.isa
    }

    /// The size of the widest vector that the back end uses.
    pub fn vector_bytes(self) -> u32 {
        if self.wide { 32 } else { 16 }
    }

    pub fn has_fma(self) -> bool {
        self.has(Feature::Fma)
    }

    pub(crate) fn has(self, feature: Feature) -> bool {
        self.features >> feature as u16 & 1 == 1
    }

    /// Whether the wide back end makes the code, rather than Cranelift.
    pub(crate) fn is_wide(self) -> bool {
        self.wide
    }

    /// Whether the wide back end may use AVX-512's instructions, on AVX2's registers.
    pub(crate) fn has_avx512(self) -> bool {
        self.avx512
    }
}
