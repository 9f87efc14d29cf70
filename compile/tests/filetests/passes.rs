//! How each pass is run, and how its result is shown.

use std::cell::RefCell;

use cranelift_entity::PrimaryMap;
use davit_compile::analysis::alias::Aliases;
use davit_compile::backend::{self, legalise::legalise, schedule::schedule, ternary};
use davit_compile::group::{self, bind, cuts, interchange, reentry, regions, spinning, sub_groups, survey};
use davit_compile::layout::Layout;
use davit_compile::opt::{self, Editor, ssa::Variables};
use davit_compile::vector::guards::Speculation;
use davit_compile::vector::remarks::{self, Vectors};
use davit_compile::vector::shapes::{Seeds, Shape, Shapes};
use davit_compile::vector::widen::{Site, Source, widen};
use davit_compile::vector::{along, coalesce, linearise::linearise, narrow, structure::Structure};
use davit_compile::{Observer, Strategy, slp};
use davit_ir::{Block, Builder, Function, Op, Terminator, Type, Value};

use crate::case::{Case, verified};
use crate::described;

pub fn run(pass: &str, case: &Case) -> String {
    let (layer, pass) = pass.split_once('/').unwrap_or((pass, ""));
    match layer {
        "opt" => run_opt(pass, case),
        "slp" => case.rewrite(simplified(|it| slp::run(it, case.knowledge().memory, case.target()))),
        "vector" => run_vector(pass, case),
        "group" => run_group(pass, case),
        _ => run_backend(pass, case),
    }
}

/// Some passes leave it to `simplify` to remove what they have replaced.
fn simplified<T>(pass: impl FnOnce(&mut Function) -> T) -> impl FnOnce(&mut Function) {
    |function| {
        pass(function);
        verified(function);
        opt::simplify(function);
    }
}

fn run_opt(pass: &str, case: &Case) -> String {
    let knowledge = &case.knowledge();
    let origins = opt::spaces::Origins { is_kernel: true, arguments: &[], globals: knowledge.globals };
    match pass {
        "" => case.rewrite(|it| {
            opt::promote_and_unroll(it, knowledge);
            opt::optimise_loops(it, knowledge);
        }),
        "cast_params" => case.rewrite(simplified(opt::cast_params::run)),
        "commoning" => case.rewrite(simplified(|it| opt::commoning::run(it, knowledge.memory))),
        "convergence" => case.rewrite(|it| opt::convergence::mark(it, |_| false)),
        "copier" => case.rewrite(|it| *it = opt::copier::compacted(it)),
        "dce" => case.rewrite(opt::dce::run),
        "divide" => case.rewrite(|function| _ = opt::divide::run(function)),
        "expand_copies" => case.rewrite(opt::expand_copies::run),
        "gvn" => case.rewrite(opt::gvn::run),
        "idle_atomics" => case.rewrite(|it| opt::idle_atomics::run(std::slice::from_mut(it))),
        "if_convert" => case.rewrite(opt::if_convert::run),
        "inline" => {
            let unit = opt::inline::run(&case.module, case.kernel(), case.target()).unwrap();
            unit.functions.values().map(verified).collect()
        }
        "join_bytes" => case.rewrite(opt::join_bytes::run),
        "licm" => case.rewrite(simplified(|it| opt::licm::run(it, knowledge))),
        "load_forwarding" => case.rewrite(|it| opt::load_forwarding::run(it, knowledge)),
        "long_lived" => long_lived(case),
        "loop_simplify" => case.rewrite(opt::loop_simplify::run),
        "merge_stores" => case.rewrite(opt::merge_stores::run),
        "partial_unroll" => case.rewrite(simplified(opt::partial_unroll::run)),
        "provenance" => case.rewrite(|it| opt::provenance::run(it, true, false)),
        "read_only" => case.rewrite(|it| opt::read_only::run(it, knowledge)),
        "round_trips" => case.rewrite(simplified(opt::round_trips::run)),
        "scopes" => described::calls(case),
        "steps" => described::steps(case),
        "scalarise" => case.rewrite(simplified(opt::scalarise::run)),
        "simplify_cfg" => case.rewrite(opt::simplify_cfg::run),
        "sink" => case.rewrite(|it| opt::sink::run(it, opt::sink::Reach::Anywhere)),
        "spaces" => case.rewrite(|it| opt::spaces::run(it, origins)),
        "split_exits" => case.rewrite(|it| opt::split_exits::run(it).then(|| opt::dce::run(it))),
        "sroa" => case.rewrite(simplified(opt::sroa::run)),
        "strength_reduce" => case.rewrite(simplified(opt::strength_reduce::run)),
        "unroll" => case.rewrite(simplified(|it| opt::unroll::unroll(it, &mut 1000))),
        "unroll/rotate" => case.rewrite(simplified(opt::unroll::rotate)),
        "unrotate" => case.rewrite(simplified(|it| opt::unrotate::run(it, |_, _| true))),
        "widen_indices" => case.rewrite(simplified(|it| opt::widen_indices::run(it, case.setting().extents))),
        _ if pass.starts_with("rules") => case.rewrite(opt::simplify),
        _ => panic!("there is no pass opt/{pass}"),
    }
}

/// The pass acts only on thousands of blocks. So empty ones are put after the entry, and removed afterwards.
fn long_lived(case: &Case) -> String {
    let mut function = case.function();
    for _ in 0..5000 {
        opt::simplify_cfg::split_edge(&mut function, Function::ENTRY, 0);
    }
    opt::simplify_cfg::renumber(&mut function);
    opt::long_lived::run(&mut function);
    opt::simplify_cfg::run(&mut function);
    verified(&function)
}

/// A work-item's code as the vectoriser analyses it, with lanes along dimension 0.
struct Analysed {
    function: Function,
    structure: Structure,
    shapes: Shapes,
}

impl Analysed {
    fn new(case: &Case, guesses: bool) -> Self {
        let mut function = case.function();
        let structure = Structure::impose(&mut function).unwrap();
        let has_effect = |inst: Value| function[inst].op.has_effect();
        let speculation = guesses.then(|| Speculation::new(&function, &structure, case.plan().width, has_effect));
        let seeds = Seeds { axis: Some(0), given: &|_| None, speculation: speculation.as_ref() };
        let shapes = Shapes::analyse(&function, &structure, &seeds);
        if let Some(speculation) = speculation {
            speculation.advance(&mut function, &structure, |inst| shapes.is_guessed(inst));
        }
        Self { function, structure, shapes }
    }

    /// The function, with a comment on some values and on the terminators of some blocks.
    fn annotated(&self, on_value: impl Fn(Value) -> Option<String>, on_block: impl Fn(Block) -> String) -> String {
        let number = |word: &str, prefix: &str| word.strip_prefix(prefix)?.parse::<u32>().ok();
        let (text, mut out, mut block) = (format!("{:#}", self.function), String::new(), Function::ENTRY);
        let lines: Vec<_> = text.lines().collect();
        for (at, line) in lines.iter().enumerate() {
            block =
                line.split(['(', ':', ' ']).next().and_then(|it| number(it, "block")).map_or(block, Block::from_u32);
            let defined = line.split([' ', '(']).filter_map(|word| number(word.strip_suffix(':')?, "v"));
            let mut notes: Vec<_> = defined.map(Value::from_u32).filter_map(&on_value).collect();
            let is_terminator = lines.get(at + 1).is_some_and(|next| !next.starts_with(' '));
            notes.extend(is_terminator.then(|| on_block(block)).filter(|note| !note.is_empty()));
            out += &if notes.is_empty() { format!("{line}\n") } else { format!("{line:48} // {}\n", notes.join(", ")) };
        }
        out
    }

    /// A query stands for its first lane, and a wrong guess leads to a cold block.
    fn widened(&self, case: &Case) -> String {
        let Self { function: source, structure, shapes } = self;
        let (plan, types) = (case.plan(), source.params().iter().map(|&it| source.ty(it)).collect::<Vec<_>>());
        let mut function = Function::new(source.name.clone(), &types, Type::VOID);
        let (args, on_wrong_guess) = (function.params().to_vec(), function.add_block());
        function[on_wrong_guess].cold = true;
        let (mut editor, mut variables) = (Editor::new(&mut function, Function::ENTRY), Variables::default());
        let mask = editor.constant(Type::BOOL.with_lanes(plan.width), 1);
        let queries = &|editor: &mut Editor, query, dimension, ty| editor.emit(Op::WorkItem(query, dimension), ty, &[]);
        let site = Site { width: plan.width, mask, args: &args, queries, on_wrong_guess };
        widen(&mut editor, &mut variables, &Source { function: source, structure, shapes }, &site);
        editor.terminate(Terminator::Return(None));
        variables.finish(&mut function);
        opt::simplify(&mut function);
        verified(&function)
    }
}

fn run_vector(pass: &str, case: &Case) -> String {
    if pass == "structure" {
        let mut function = case.function();
        return match Structure::impose(&mut function) {
            Ok(_) => verified(&function),
            Err(reason) => format!("// @{}: {reason}\n", function.name),
        };
    }
    if pass == "narrow" {
        return case.rewrite(narrow::run);
    }
    if pass == "along" {
        return case.rewrite(|it| along::run(it, case.setting().for_loops(), Observer::NONE));
    }
    if pass == "along/jam" {
        return case.rewrite(|it| along::jam::run(it, case.setting().for_loops(), Observer::NONE));
    }
    let code = Analysed::new(case, pass == "guards");
    let Analysed { function, structure, shapes } = &code;
    match pass {
        "shapes" => code.annotated(
            |value| match shapes.of(value) {
                Shape::UNIFORM => Some("uniform".into()),
                shape => Some(shape.stride().map_or("varying".into(), |stride| format!("stride {stride}"))),
            },
            |block| if shapes.is_divergent(function, block) { "divergent" } else { "" }.into(),
        ),
        "linearise" => {
            let schedule = linearise(function, structure, shapes);
            let show = |block: Block| {
                let step = &schedule[block];
                let mut notes: Vec<_> = step.next.iter().map(|next| format!("to {next}")).collect();
                notes.extend(step.skip_to.map(|next| format!("without lanes to {next}")));
                notes.extend(step.same_lanes_as.map(|other| format!("lanes of {other}")));
                notes.extend(step.is_converged.then(|| "converged".into()));
                notes.join(", ")
            };
            code.annotated(|_| None, show)
        }
        "remarks" => {
            let vectors = Vectors { noun: "work-items", width: case.plan().width, target: case.target() };
            let remarks = remarks::of(&Source { function, structure, shapes }, vectors);
            let lines = remarks.iter().map(|it| format!("line {}: {}\n", it.position.line, it.text));
            format!("// @{}\n{}", function.name, lines.collect::<String>())
        }
        "coalesce" => case.rewrite(|it| {
            *it = function.clone();
            coalesce::run(it, shapes, &Aliases::new(function, case.knowledge().memory));
            opt::dce::run(it);
            opt::simplify_cfg::run(it);
        }),
        "exchange" | "guards" | "memory" | "per_lane" | "widen" => code.widened(case),
        _ => panic!("there is no pass vector/{pass}"),
    }
}

fn run_group(pass: &str, case: &Case) -> String {
    let (mut function, plan, setting) = (case.function(), case.plan(), case.setting());
    let name = function.name.clone();
    match pass {
        "addresses" => {
            let (_, needs) = group::lay_out(&mut function, plan.width, setting);
            format!("// a frame of {} bytes\n{}", needs.frame_bytes, verified(&function))
        }
        "assemble" => {
            let (mut function, needs) = group::form(function, plan, setting).unwrap();
            opt::simplify(&mut function);
            format!("// {needs:?}\n{}", verified(&function))
        }
        "bind" => {
            bind::Frame::add_to(&mut function);
            let layout = Layout::new(&case.module, case.kernel());
            let mut functions = PrimaryMap::from_iter([function]);
            bind::run(&mut functions, case.kernel().params.iter().map(|param| param.kind), &layout);
            functions.values().map(verified).collect()
        }
        "cuts" => case.rewrite(|it| {
            let barriers: Vec<_> = it.blocks.keys().filter(|&block| cuts::ends_in_barrier(it, block)).collect();
            cuts::insert(it, &barriers, |_| true)
        }),
        "interchange" => case.rewrite(simplified(|it| interchange::run(it, &case.knowledge()))),
        "reentry" => case.rewrite(|it| {
            let header = it.successors(Function::ENTRY).next().unwrap();
            reentry::run(it, &[header]);
        }),
        "regions" => {
            let (hidden, mut needs) = group::lay_out(&mut function, plan.width, setting);
            let regions = regions::split(function, hidden, plan, &mut needs, setting).unwrap();
            let show = |(number, region): (usize, &regions::Region)| {
                let (next, shared, code) = (&region.successors, &region.shared_inputs, verified(&region.function));
                format!("// region {number}: goes on to {next:?}, reads the shared cells {shared:?}\n{code}")
            };
            regions.all.iter().enumerate().map(show).collect()
        }
        "spinning" => {
            let structure = Structure::impose(&mut function).unwrap();
            format!("@{name} may spin: {}\n", spinning::may_spin(&function, &structure, setting))
        }
        "sub_groups" => case.rewrite(simplified(|it| {
            sub_groups::settle(it, sub_groups::size(it, plan.width, setting).unwrap());
            sub_groups::number(it, plan);
        })),
        "survey" => {
            let survey::Costs { alone, along, nearest_axis, .. } =
                survey::run(&[survey::Form::new(function, true)], true, setting);
            let show = |way: Strategy| format!("width {}, cost {:.1}", way.width, way.cost);
            let along = (0..3).filter_map(|axis| Some(format!("    along {axis}: {}\n", show(along[axis]?))));
            format!("@{name}\n    alone, along {nearest_axis}: {}\n{}", show(alone), along.collect::<String>())
        }
        _ => panic!("there is no pass group/{pass}"),
    }
}

fn run_backend(pass: &str, case: &Case) -> String {
    let mut code = legalise(&case.function(), case.target()).unwrap();
    match pass.split('/').next().unwrap() {
        "legalise" => {}
        "ternary" => ternary::join(&mut code),
        "schedule" => schedule(&mut code, case.target()),
        "cranelift" | "wide" => {
            let listing = RefCell::new(String::new());
            let keep =
                |stage: &str, text: &dyn Fn() -> String| listing.borrow_mut().extend((stage == "asm").then(text));
            backend::compile(vec![case.function()], None, case.target(), Observer::of_stages(&keep)).unwrap();
            // Without offsets, one longer instruction does not change every later line.
            let line =
                |line: &str| line.trim_start().split_once("  ").map_or(line.into(), |it| format!("    {}", it.1));
            let has_jumps = listing.borrow().contains("  j");
            return listing.take().lines().map(|it| if has_jumps { it.into() } else { line(it) } + "\n").collect();
        }
        _ => panic!("there is no pass backend/{pass}"),
    }
    code.to_string()
}
