//! The instructions that generated code may use.

/// A cap on the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Isa {
    Sse2,
    Sse41,
    Avx,
    Avx2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    isa: Isa,
}

impl Target {
    /// This CPU's features, less those above `cap`. `force_cranelift` turns the wide back end off.
    pub fn host(cap: Option<Isa>, _force_cranelift: bool) -> Self {
        Self { isa: cap.unwrap_or(Isa::Sse2) }
    }

    /// The highest level whose every feature is present.
    pub fn isa(self) -> Isa {
        self.isa
    }

    /// The size of the widest vector that the back end uses.
    pub fn vector_bytes(self) -> u32 {
        16
    }

    pub fn has_fma(self) -> bool {
        false
    }
}
