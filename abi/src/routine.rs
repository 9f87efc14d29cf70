//! How generated code keeps its stack, for whoever unwinds through it.

/// A stretch of machine code with one stack frame.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Routine {
    pub name: String,
    pub start: u32,
    pub bytes: u32,
    /// Each step, with the offset from `start` at which it has been taken.
    pub prologue: Vec<(u32, FrameStep)>,
}

/// Registers are integer ones, with the numbers that instructions give them. A depth counts down from the caller's stack
/// pointer, as it was before the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameStep {
    Push(u8),
    Allocate(u32),
    Save {
        register: u8,
        depth: u32,
    },
    /// The frame pointer gets the stack pointer's value.
    SetFramePointer,
    /// The stack pointer moves by an amount that only the frame pointer can undo.
    Realign,
}
