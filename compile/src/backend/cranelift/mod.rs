//! The back end for every processor, with vectors of one block.

mod halves;
mod translate;

use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, CompiledCode, Context, FinalizedRelocTarget, RegClass, ir as clif};
use davit_abi::{FrameStep, Routine};
use davit_ir::{FunctionId, SourcePosition};
use davit_target::x86::Feature;
use davit_target::{Architecture, Target};

use super::legal::{Code, Label, Reg};
use super::link::Object;
use crate::Error;

const FEATURES: [(Feature, &str); 11] = [
    (Feature::Sse3, "has_sse3"),
    (Feature::Ssse3, "has_ssse3"),
    (Feature::Sse41, "has_sse41"),
    (Feature::Sse42, "has_sse42"),
    (Feature::Popcnt, "has_popcnt"),
    (Feature::Avx, "has_avx"),
    (Feature::Avx2, "has_avx2"),
    (Feature::Fma, "has_fma"),
    (Feature::Bmi1, "has_bmi1"),
    (Feature::Bmi2, "has_bmi2"),
    (Feature::Lzcnt, "has_lzcnt"),
];

/// The return address and the saved frame pointer.
const LINK_BYTES: u64 = 16;
/// The frame pointers.
const RBP: u8 = 5;
const X29: u8 = 29;

fn internal(error: impl std::fmt::Debug) -> Error {
    Error::Internal(format!("Cranelift: {error:?}"))
}

fn isa(target: Target, checks_allocation: bool) -> Result<OwnedTargetIsa, Error> {
    // The code is optimised already, and Cranelift's optimiser would reorder its interleaved chains.
    let mut flags = settings::builder();
    let verify = if cfg!(test) { "true" } else { "false" };
    for (name, value) in [("opt_level", "none"), ("enable_verifier", verify), ("preserve_frame_pointers", "true")] {
        flags.set(name, value).map_err(internal)?;
    }
    flags.set("regalloc_checker", if checks_allocation { "true" } else { "false" }).map_err(internal)?;
    let (triple, features) = match target.architecture {
        Architecture::X86 => {
            ("x86_64-unknown-linux-gnu", &FEATURES.map(|(it, name)| (target.features.contains(it), name))[..])
        }
        Architecture::Aarch64 { has_lse } => ("aarch64-unknown-linux-gnu", &[(has_lse, "has_lse")][..]),
    };
    let mut builder = isa::lookup_by_name(triple).map_err(internal)?;
    for &(is_present, name) in features {
        builder.set(name, if is_present { "true" } else { "false" }).map_err(internal)?;
    }
    builder.finish(settings::Flags::new(flags)).map_err(internal)
}

fn generate(code: &Code, target: Target, wants_listing: bool) -> Result<Context, Error> {
    let mut context = Context::new();
    context.set_disasm(wants_listing);
    translate::translate(code, target, &mut context.func)?;
    let isa = isa(target, super::checks_allocation(code))?;
    context.compile(&*isa, &mut Default::default()).map_err(|error| match error.inner {
        CodegenError::ImplLimitExceeded | CodegenError::CodeTooLarge => Error::TooLarge(error.inner.to_string()),
        other => internal(other),
    })?;
    Ok(context)
}

/// The code as Cranelift itself prints it.
pub fn listing(code: &Code, target: Target) -> String {
    let context = generate(code, target, true).ok();
    let text = context.as_ref().and_then(Context::compiled_code).map(|it| halves::listing(code, it));
    format!("{}:\n{}", code.name, text.unwrap_or_default())
}

pub fn compile(code: &Code, target: Target) -> Result<Object, Error> {
    let context = generate(code, target, false)?;
    let compiled = context.compiled_code().ok_or_else(|| internal("no code"))?;
    let callees = context.func.params.user_named_funcs();
    let calls = compiled.buffer.relocs().iter().map(|reloc| match reloc.target {
        FinalizedRelocTarget::ExternalName(clif::ExternalName::User(name)) => {
            Ok((reloc.offset as usize, FunctionId::from_u32(callees[name].index)))
        }
        _ => Err(internal(reloc)),
    });
    let frame = compiled.buffer.frame_layout().ok_or_else(|| internal("no frame"))?;
    let mut bytes = compiled.code_buffer().to_vec();
    if target.architecture != Architecture::X86 {
        halves::patch(code, compiled, &mut bytes);
    }
    let prologue = prologue(compiled, target.architecture);
    Ok(Object {
        routines: vec![Routine { name: code.name.clone(), start: 0, bytes: bytes.len() as u32, prologue }],
        text_bytes: bytes.len(),
        bytes,
        calls: calls.collect::<Result<_, _>>()?,
        frame_bytes: u64::from(frame.frame_to_fp_offset) + LINK_BYTES,
        lines: lines(code, compiled),
        slot_depths: frame
            .stackslots
            .values()
            .map(|it| frame.frame_to_fp_offset + LINK_BYTES as u32 - it.offset)
            .collect(),
    })
}

/// Cranelift's locations number the nodes, and then the exits.
fn lines(code: &Code, compiled: &CompiledCode) -> Vec<(u32, SourcePosition)> {
    let ranges = compiled.buffer.get_srclocs_sorted().iter().take_while(|_| !code.positions.is_empty());
    let position = |number: u32| match number.checked_sub(code.nodes.len() as u32) {
        None => code.positions[Reg::from_u32(number)],
        Some(label) => code.exit_positions[Label::from_u32(label)],
    };
    ranges.filter(|range| !range.loc.is_default()).map(|range| (range.start, position(range.loc.bits()))).collect()
}

fn prologue(compiled: &CompiledCode, architecture: Architecture) -> Vec<(u32, FrameStep)> {
    use FrameStep::*;
    let (mut steps, mut saved_depth) = (Vec::new(), 0);
    for &(at, ref inst) in &compiled.buffer.unwind_info {
        let mut take = |step| steps.push((at, step));
        match *inst {
            UnwindInst::PushFrameRegs { .. } if architecture == Architecture::X86 => take(Push(RBP)),
            UnwindInst::PushFrameRegs { offset_upward_to_caller_sp: depth } => {
                let [frame, link] = [Save { register: X29, depth }, Save { register: X29 + 1, depth: depth - 8 }];
                [Allocate(depth), frame, link].into_iter().for_each(take);
            }
            UnwindInst::DefineNewFrame { offset_upward_to_caller_sp, offset_downward_to_clobbers } => {
                saved_depth = offset_upward_to_caller_sp + offset_downward_to_clobbers;
                take(SetFramePointer);
            }
            UnwindInst::StackAlloc { size } => take(Allocate(size)),
            UnwindInst::SaveReg { clobber_offset, reg } if reg.class() == RegClass::Int => {
                take(Save { register: reg.hw_enc(), depth: saved_depth - clobber_offset });
            }
            _ => {}
        }
    }
    steps
}
