//! Makes a checked copy of a kernel and of all that it calls, before the optimiser can assume its faults away.
//!
//! Private variables whose addresses go nowhere are checked inline, where the optimiser folds most checks. The others
//! share one frame. Every access to that frame, or to any other memory, goes through a [`Hook`].

mod accesses;
mod context;
mod function;
mod loops;
mod meetings;
mod orders;
mod pointers;
mod variables;

use cranelift_entity::SecondaryMap;
use davit_abi::hooks::{Actor, Hook, VALUE_BYTES, tag};
use davit_compile::Error;
use davit_compile::layout::Layout;
use davit_ir::annotations::{Position, Role};
use davit_ir::{
    Binary, Builder, Cursor, Function, FunctionId, GlobalId, Kernel, Module, Op, Param, ParamKind, Query, Scalar,
    Space, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

use context::Context;

/// Something that a pointer can come from. Object 0 stands for none, and each argument's follows.
pub struct Object {
    /// Empty if the source gives it none.
    pub name: String,
    pub home: Home,
}

#[derive(Clone, Copy)]
pub enum Home {
    Nowhere,
    Argument(usize),
    Global(GlobalId),
    /// Its bytes are followed by as many that say which have been written.
    Frame {
        offset: u64,
        bytes: u64,
    },
    /// A private variable that is checked inline.
    Inline {
        bytes: u64,
    },
}

pub struct Instrumented {
    /// It has one kernel, whose extra last argument is local memory that holds the address of the port.
    pub module: Module,
    pub objects: Vec<Object>,
    pub places: Vec<Option<Position>>,
    pub has_barrier: bool,
}

/// A function, and for a built-in, a bit for each parameter that is one of the program's pointers.
type Instance = (FunctionId, u64);

/// What the functions of one kernel share.
struct Instrumenter<'m> {
    source: &'m Module,
    out: Instrumented,
    instances: FxHashMap<Instance, FunctionId>,
    /// The instances, in the order of their numbers.
    wanted: Vec<Instance>,
    global_objects: SecondaryMap<GlobalId, usize>,
    frame_bytes: u64,
    frame_align: u32,
}

pub fn run(source: &Module, kernel: &Kernel) -> Result<Instrumented, Error> {
    let (globals, files, debug) = (source.globals.clone(), source.files.clone(), source.debug.clone());
    let module = Module { globals, files, debug, ..Module::default() };
    let mut this = Instrumenter {
        source,
        out: Instrumented { module, objects: Vec::new(), places: vec![None], has_barrier: false },
        instances: FxHashMap::default(),
        wanted: Vec::new(),
        global_objects: SecondaryMap::new(),
        frame_bytes: 2 * VALUE_BYTES as u64,
        frame_align: 16,
    };
    this.add_object("", Home::Nowhere);
    for (index, param) in kernel.params.iter().enumerate() {
        this.add_object(&param.name, Home::Argument(index));
    }
    this.add_globals(kernel);
    let body = this.instance((kernel.function, 0));
    while let Some(&instance) = this.wanted.get(this.out.module.functions.len()) {
        let function = function::run(&mut this, instance);
        this.out.module.functions.push(function);
    }
    if this.out.places.len() > Actor::PLACES {
        return Err(Error::TooLarge(format!("it has more than {} accesses to check", Actor::PLACES)));
    }
    let entry = this.entry(kernel, body);
    let mut kernel = Kernel { function: this.out.module.functions.push(entry), ..kernel.clone() };
    kernel.params.push(Param::unnamed(ParamKind::Pointer(Space::Local)));
    this.out.module.kernels.push(kernel);
    Ok(this.out)
}

impl Instrumenter<'_> {
    fn role(&self, function: FunctionId) -> Role {
        self.source.functions[function].annotations.as_ref().map_or(Role::Program, |annotations| annotations.role)
    }

    fn instance(&mut self, instance: Instance) -> FunctionId {
        *self.instances.entry(instance).or_insert_with(|| {
            self.wanted.push(instance);
            FunctionId::from_u32(self.wanted.len() as u32 - 1)
        })
    }

    fn add_object(&mut self, name: &str, home: Home) -> usize {
        self.out.objects.push(Object { name: name.into(), home });
        self.out.objects.len() - 1
    }

    fn add_to_frame(&mut self, name: &str, bytes: u64, align: u32) -> (usize, u64) {
        let offset = self.frame_bytes.next_multiple_of(align.into());
        (self.frame_bytes, self.frame_align) = (offset + 2 * bytes, self.frame_align.max(align));
        (self.add_object(name, Home::Frame { offset, bytes }), offset)
    }

    /// Pointers in constant data get their tags too, unless other kernels share it.
    fn add_globals(&mut self, kernel: &Kernel) {
        let layout = Layout::new(self.source, kernel);
        let mut used: Vec<_> = layout.globals.keys().copied().collect();
        used.sort_unstable();
        for &id in &used {
            // A number follows the source's name, and a literal is named after its space.
            let name = self.source.globals[id].name.split('.').next().filter(|&name| name != "constant");
            self.global_objects[id] = self.add_object(name.unwrap_or_default(), Home::Global(id));
        }
        for id in used.into_iter().filter(|_| !layout.shares_data) {
            for relocation in &mut self.out.module.globals[id].relocations {
                relocation.addend =
                    relocation.addend.wrapping_add_unsigned(tag(self.global_objects[relocation.target]));
            }
        }
    }

    /// The numbers follow from the code alone, so that stored machine code stays right.
    fn add_place(&mut self, position: Option<&Position>) -> u32 {
        self.out.places.push(position.cloned());
        (self.out.places.len() as u32 - 1) << Actor::PLACE_SHIFT
    }

    fn entry(&self, kernel: &Kernel, body: FunctionId) -> Function {
        let original = &self.source.functions[kernel.function];
        let types: Vec<_> = original.params().iter().map(|&param| original.ty(param)).collect();
        let mut function = Function::new(&kernel.name, &types, Type::VOID);
        let mut args = function.params().to_vec();
        let cell = function.add_param(Function::ENTRY, Type::PTR);
        let frame = function.add_slot(self.frame_bytes, self.frame_align);
        let mut cursor = Cursor::new(&mut function, Function::ENTRY);
        for ((arg, param), object) in args.iter_mut().zip(&kernel.params).zip(1..) {
            // Only the library touches a pipe, and it is trusted to.
            if matches!(param.kind, ParamKind::Pointer(_) | ParamKind::Aggregate { .. }) && param.object.is_none() {
                *arg = pointers::tagged(&mut cursor, *arg, object);
            }
        }
        let context = Context {
            port: cursor.load(Type::PTR, Space::Local.into(), cell),
            frame: cursor.slot_addr(frame),
            actor: linear_local_id(&mut cursor),
            path: cursor.constant(Type::I64, 0),
        };
        args.extend(context.values());
        cursor.emit(Op::Call(body), Type::VOID, &args);
        if self.out.has_barrier {
            context.call(&mut cursor, Hook::Leave, Type::VOID, &[context.actor]);
        }
        cursor.terminate(Terminator::Return(None));
        function
    }
}

fn linear_local_id(cursor: &mut Cursor) -> Value {
    (0..3).rev().fold(cursor.constant(Type::I32, 0), |outer, dimension| {
        let [size, id] = [Query::LocalSize, Query::LocalId].map(|query| {
            let wide = cursor.emit(Op::WorkItem(query, dimension), Type::I64, &[]);
            cursor.resize(Scalar::I32, false, wide)
        });
        let start = cursor.binary(Binary::Mul, outer, size);
        cursor.binary(Binary::Add, start, id)
    })
}
