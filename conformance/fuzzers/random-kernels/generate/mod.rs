//! Makes random programs whose results are defined: no overflow of a signed type, no stray access, no race, no barrier
//! that only part of a group reaches, and no look at a NaN's bits. The one exception is a pointer that is moved by
//! its distance from another buffer, which the specification leaves undefined and Davit follows.

mod bounded;
mod control;
mod denormal;
mod expression;
mod few;
mod function;
mod generic;
mod group;
mod indirect;
mod kernel;
mod loops;
mod place;
mod ramp;

mod row;
mod shape;
mod statement;
mod strip;
mod types;
mod walk;

use fastrand::Rng;

use self::bounded::Bounded;
use self::function::Helper;
use self::place::Object;
use self::shape::{FEW, Shape};
use self::statement::KINDS;
use self::strip::Strip;
use self::types::{Field, Ty};
use crate::case::Case;

/// A program of up to about `size` statements, whose source is marked. One that `is_portable` gives the same bits on any
/// driver whose division and square root are correctly rounded.
pub fn generate(seed: u64, size: u16, is_portable: bool) -> Case {
    let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    if seed % 7 == 6 {
        return loops::generate(rng, is_portable);
    }
    let chosen = KINDS.iter().enumerate().filter(|(_, (_, _, percent))| rng.u32(..100) < *percent);
    let kinds = chosen.flat_map(|(index, &(_, weight, _))| vec![index; weight as usize]).collect();
    let theme = [Theme::Addresses, Theme::Addresses, Theme::Denormals, Theme::Plain, Theme::Plain][(seed % 5) as usize];
    let (shape, few) = (Shape::new(&mut rng, theme), rng.i32(0..=FEW));
    // Strips bring statements of their own.
    let size = i32::from(size) / if theme == Theme::Addresses { 2 } else { 1 };
    let statements = rng.i32(1 + size / 8..=size.max(1));
    let mut generator = Generator {
        rng,
        is_portable,
        has_generic: seed % 3 == 1,
        theme,
        shape,
        few,
        kinds,
        palette: Vec::new(),
        fields: Vec::new(),
        helpers: Vec::new(),
        definitions: Vec::new(),
        scope: Scope::default(),
        budget: 0,
        names: 0,
    };
    generator.choose_palette();
    generator.define_record();
    generator.program(statements)
}

/// What a program has besides the usual.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Theme {
    Plain,
    /// Huge buffers, indices that are about to overflow, and indirect pointers.
    Addresses,
    /// Tiny numbers, and arithmetic that would change nothing if they were not flushed.
    Denormals,
}

struct Generator {
    rng: Rng,
    is_portable: bool,
    /// Whether it is in OpenCL C 3.0, with generic pointers and program-scope variables.
    has_generic: bool,
    theme: Theme,
    shape: Shape,
    /// The usual value of the argument `few`.
    few: i32,
    /// Indices into `KINDS`, each as often as its weight says.
    kinds: Vec<usize>,
    palette: Vec<Ty>,
    fields: Vec<Field>,
    helpers: Vec<Helper>,
    /// What stands before the kernel.
    definitions: Vec<String>,
    scope: Scope,
    /// How many more statements the current function should have.
    budget: i32,
    names: u32,
}

#[derive(Clone, Default)]
struct Scope {
    objects: Vec<Object>,
    strips: Vec<Strip>,
    counters: Vec<Bounded>,
    /// The counters that statements may change, with their types.
    cursors: Vec<(String, Ty)>,
    /// Variables of type `bool`.
    flags: Vec<String>,
    /// The statements that may leave from here.
    jumps: Vec<String>,
    /// How many times the work-items may have parted ways on the way here.
    level: u32,
    depth: u32,
    /// How often this may run.
    repeats: usize,
}

/// What an expression must be like.
#[derive(Clone, Copy)]
struct Want {
    /// The same for the whole group.
    uniform: bool,
    depth: u32,
}

impl Want {
    fn deeper(self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self }
    }

    fn allows(self, is_uniform: bool) -> bool {
        is_uniform || !self.uniform
    }
}

impl Generator {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn list(&mut self, count: usize, mut item: impl FnMut(&mut Self) -> String) -> String {
        (0..count).map(|_| item(self)).collect::<Vec<_>>().join(", ")
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn want(&mut self) -> Want {
        Want { uniform: self.chance(25), depth: self.pick(&[0, 1, 1, 2, 2, 3]) }
    }

    fn define(&mut self, definition: String) {
        if !self.definitions.contains(&definition) {
            self.definitions.push(definition);
        }
    }

    /// Forgets what `make` declares.
    fn nested<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = make(self);
        self.scope = outer;
        result
    }

    /// From here on, work-items may take different paths. No jump may lead to where the group must be together.
    fn diverge(&mut self) {
        if self.scope.level == 0 {
            self.scope.jumps.clear();
        }
        self.scope.level += 1;
    }
}
