//! Bounds on input, far above what real programs need. Past one, the build fails at once with a message.

/// The stack that the front end runs on. Only the pages that it touches cost memory.
pub const STACK_BYTES: usize = 64 << 20;

/// Errors reported before the build stops.
pub const ERRORS: usize = 20;

/// Warnings kept in one log.
pub const WARNINGS: usize = 200;

/// Brackets, blocks and declarators inside one another.
pub const NESTING: usize = 256;

/// The depth of a tree that grows without brackets, as `a + b + …` and `else if` chains do.
pub const EXPRESSION_DEPTH: usize = 10_000;

/// Files that include one another.
pub const INCLUDE_DEPTH: usize = 200;

/// `#include` directives carried out in one build.
pub const INCLUDES: usize = 100_000;

/// Source text read in one build. A file counts each time that it is read.
pub const SOURCE_BYTES: usize = 256 << 20;

/// Macro calls inside the arguments of other macro calls.
pub const MACRO_NESTING: usize = 1024;

/// Tokens that macro expansion handles in one build, whether or not they reach the parser.
pub const EXPANDED_TOKENS: usize = 16 << 20;

/// Memory for the new spellings that `#`, `##` and `__COUNTER__` make in one build.
pub const PASTED_BYTES: usize = 64 << 20;

/// A program's text after preprocessing.
pub const STORED_BYTES: usize = 256 << 20;

/// Tokens in a program after preprocessing.
pub const TOKENS: usize = 8 << 20;

/// The size of one type.
pub const TYPE_BYTES: u64 = u32::MAX as u64;

/// What the `aligned` attribute can ask for.
pub const ALIGNMENT: u16 = 1 << 15;

/// Constant data in one program.
pub const CONSTANT_BYTES: u64 = 256 << 20;

/// Program-scope and static variables in global memory, in one program.
pub const VARIABLE_BYTES: u64 = 256 << 20;

/// Cases and elements that `first ... last` ranges stand for, in one program.
pub const RANGE_ELEMENTS: u64 = 1 << 20;

/// A program's functions of one name.
pub const OVERLOADS: usize = 2048;

/// Lanes of a vector that an attribute makes.
pub const LANES: u8 = 128;

/// What one call of a function can take with `alloca`, and the greatest alignment that it can ask for.
pub const ALLOCA_BYTES: u64 = 16 << 10;
pub const ALLOCA_ALIGNMENT: u32 = 128;
