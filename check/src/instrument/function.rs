//! Instruments one function.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_abi::hooks::{Actor, Hook, IMAGE_FLOATS, IMAGE_WRITE};
use davit_compile::analysis::alias::{Root, roots};
use davit_compile::opt::rewrite::rewrite;
use davit_compile::opt::{Editor, simplify_cfg, sroa};
use davit_ir::annotations::{Annotations, Meaning, Role};
use davit_ir::{Access, Binary, Builder, Cast, Compare, Function, FunctionId, Op, SubGroup, Type, Value, abi};

use super::context::{Context, usually};
use super::pointers::{self, Conversions};
use super::variables::Variables;
use super::{Instance, Instrumenter, loops};

/// An odd number with no pattern in its bits.
pub const PATH_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

pub struct Pass<'a, 'm> {
    pub(super) kernel: &'a mut Instrumenter<'m>,
    pub annotations: &'a Annotations,
    /// Whether its front end gave it no annotations, so that its accesses' alignments and orders are unknown.
    pub is_bare: bool,
    pub context: Context,
    pub variables: Variables,
    /// In a built-in, the pointers that come from the program's. It is trusted with all others.
    lent: EntitySet<Value>,
    /// The vectors of which every lane is used.
    pub used_whole: EntitySet<Value>,
    conversions: Conversions,
    /// For the values that notes refer to.
    pub replaced: SecondaryMap<Value, Option<Value>>,
}

pub(super) fn run(kernel: &mut Instrumenter, (id, lent_params): Instance) -> Function {
    let mut function = kernel.source.functions[id].clone();
    let is_bare = function.annotations.is_none();
    let annotations = function.annotations.take().unwrap_or_default();
    simplify_cfg::renumber(&mut function);
    let (mut variables, mut lent, mut used_whole) = (Variables::default(), EntitySet::new(), EntitySet::new());
    if annotations.role == Role::Program {
        variables = Variables::survey(&mut function, &annotations);
        used_whole = vectors_used_whole(kernel, &function);
    } else if lent_params == 0 {
        return trusted(kernel, function);
    } else {
        sroa::run(&mut function);
        let is_lent = |root| matches!(root, Root::Argument(position) if lent_params >> position & 1 != 0);
        let roots: SecondaryMap<Value, Root> = roots(&function, true);
        lent.extend(roots.iter().filter(|(_, root)| is_lent(**root)).map(|(pointer, _)| pointer));
    }
    let (context, annotations) = (Context::add_to(&mut function), &*annotations);
    let (conversions, replaced) = Default::default();
    let mut pass = Pass { kernel, annotations, is_bare, context, variables, lent, used_whole, conversions, replaced };
    rewrite(&mut function, |editor, inst| pass.replace(editor, inst).inspect(|&new| pass.replaced[inst] = Some(new)));
    simplify_cfg::renumber(&mut function);
    pass.conversions.restore_tags(&mut function);
    loops::add_exits(&mut function, context);
    function
}

fn trusted(kernel: &mut Instrumenter, mut function: Function) -> Function {
    for inst in function.insts().collect::<Vec<_>>() {
        if let Op::Call(callee) = &mut function[inst].op {
            *callee = kernel.instance((*callee, 0));
        }
    }
    function
}

/// Like a struct, a vector with unused lanes may be passed around. It may not be computed with, or given to the host.
fn vectors_used_whole(kernel: &Instrumenter, function: &Function) -> EntitySet<Value> {
    let only_moves = |op| match op {
        Op::Store(access) => access.space != davit_ir::Space::Global,
        Op::Call(callee) => kernel.role(callee) != Role::Builtin,
        _ => matches!(op, Op::Extract(_) | Op::Shuffle(_) | Op::Concat | Op::Cast(Cast::Bits)),
    };
    let users = function.insts().map(|inst| &function[inst]).filter(|inst| !only_moves(inst.op));
    let mut used = EntitySet::new();
    used.extend(users.flat_map(|inst| &inst.args).copied().filter(|&arg| function.ty(arg).is_vector()));
    used
}

impl Pass<'_, '_> {
    pub fn is_program(&self) -> bool {
        self.annotations.role == Role::Program
    }

    pub fn meaning(&self, value: Value) -> Option<Meaning> {
        self.annotations.notes.get(&value).map(|note| note.meaning)
    }

    pub fn is_checked(&self, pointer: Value) -> bool {
        self.is_program() || self.lent.contains(pointer)
    }

    /// The actor at the place of a value's note.
    pub fn actor(&mut self, editor: &mut Editor, noted: Value) -> Value {
        if !self.is_program() {
            return self.context.actor;
        }
        let place = self.kernel.add_place(self.annotations.notes.get(&noted).and_then(|note| note.position.as_ref()));
        editor.binary_const(Binary::Or, self.context.actor, place.into())
    }

    fn replace(&mut self, editor: &mut Editor, inst: Value) -> Option<Value> {
        let davit_ir::Inst { op, args, .. } = editor.function[inst].clone();
        if self.is_bare && matches!(op, Op::Fence(_) | Op::Atomic(..) | Op::Load(Access { volatile: true, .. })) {
            self.note_order(editor, None, !matches!(op, Op::Fence(_)));
        }
        match op {
            Op::Load(_) if self.meaning(inst) == Some(Meaning::ImageField) => None,
            Op::Call(callee) => Some(self.call(editor, inst, callee)),
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Copy { .. } | Op::Zero { .. } => {
                self.access(editor, inst)
            }
            Op::IsIn(_) => {
                editor.function[inst].args[0] = pointers::untagged(editor, args[0]);
                None
            }
            Op::Print if editor.function.service(inst).is_some() || self.is_program() => {
                self.print(editor, inst);
                None
            }
            Op::Cast(Cast::Bits) if self.lent.contains(args[0]) => self.conversions.note(editor, inst),
            _ if !self.is_program() => None,
            Op::SlotAddr(slot) => self.variable_address(editor, inst, slot),
            Op::GlobalAddr(global) => {
                let address = editor.emit(op, Type::PTR, &[]);
                Some(pointers::tagged(editor, address, self.kernel.global_objects[global]))
            }
            Op::PtrAdd => {
                self.variables.note_addition(editor, inst);
                None
            }
            Op::Cast(Cast::Bits) => self.conversions.note(editor, inst),
            Op::Compare(compare) if editor.ty(args[0]) == Type::PTR => {
                let [x, y] = [args[0], args[1]].map(|pointer| pointers::address(editor, pointer));
                Some(editor.compare(compare, x, y))
            }
            Op::Binary(binary) => {
                editor.function[inst].op = Op::Binary(binary.wrapping());
                None
            }
            Op::Barrier => {
                self.note_barrier(editor, inst);
                None
            }
            Op::SubGroup(SubGroup::Barrier) => {
                self.meet(editor, inst, true);
                None
            }
            _ => None,
        }
    }

    fn call(&mut self, editor: &mut Editor, inst: Value, callee: FunctionId) -> Value {
        let davit_ir::Inst { ty, mut args, .. } = editor.function[inst].clone();
        let (role, mut context, mut lent) = (self.kernel.role(callee), self.context, 0);
        match role {
            Role::Program => {
                let path = editor.binary_const(Binary::Add, context.path, self.kernel.add_place(None).into());
                context.path = editor.binary_const(Binary::Mul, path, PATH_FACTOR);
            }
            Role::Builtin | Role::GroupCopy => {
                if self.is_program() {
                    self.note_order_of_call(editor, &self.kernel.source.functions[callee], &args);
                    self.note_collective(editor, inst, callee);
                }
                let is_lent = |arg: Value| editor.ty(arg) == Type::PTR && self.is_checked(arg);
                lent = args.iter().rev().fold(0, |bits, &arg| bits << 1 | u64::from(is_lent(arg)));
            }
            Role::ImageRead | Role::ImageWrite => self.image(editor, inst, role == Role::ImageWrite),
            Role::ImageQuery => {}
        }
        if lent != 0 {
            context.actor = self.actor(editor, inst);
        }
        if role == Role::GroupCopy {
            let place = editor.binary_const(Binary::And, context.actor, (!Actor::ITEM_BITS).into());
            context.actor = editor.binary_const(Binary::Or, place, Actor::GROUP.into());
        }
        if role == Role::Program || lent != 0 {
            args.extend(context.values());
        }
        editor.emit(Op::Call(self.kernel.instance((callee, lent))), ty, &args)
    }

    /// The library keeps inside the image whatever it is asked, so the call itself is safe.
    fn image(&mut self, editor: &mut Editor, call: Value, writes: bool) {
        let (image, sampler, coordinates) = match editor.function[call].args[..] {
            [image, sampler, coordinates] if !writes => (image, sampler, coordinates),
            [image, coordinates, ..] => (image, editor.constant(Type::I32, 0), coordinates),
            _ => return,
        };
        let (actor, has_floats) = (self.actor(editor, call), editor.ty(coordinates).scalar.is_float());
        let purpose = if writes { IMAGE_WRITE } else { 0 } | if has_floats { IMAGE_FLOATS } else { 0 };
        let modes = abi::sampler::ADDRESS_REPEAT | abi::sampler::ADDRESS_MIRRORED_REPEAT;
        let mode = editor.binary_const(Binary::And, sampler, modes.into());
        let is_addressed = editor.compare_const(Compare::Ne, mode, abi::sampler::ADDRESS_NONE.into());
        let addressed = |editor: &mut Editor, otherwise| {
            editor.require(is_addressed, otherwise);
            call
        };
        usually(editor, Type::VOID, addressed, |editor| {
            let purpose = editor.constant(Type::I32, purpose.into());
            self.context.stage(editor, coordinates);
            self.context.call(editor, Hook::Image, Type::VOID, &[image, actor, sampler, purpose, self.context.frame])
        });
    }
}
