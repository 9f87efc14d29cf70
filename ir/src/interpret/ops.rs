//! Executes every instruction but calls and barriers. Each appends its result's lanes to `out`.

use super::item::Frame;
use super::memory::{Checked, decode, encode};
use super::{Interpreter, Printed, undefined_lane};
use crate::abi::{PRINT_POLL, PRINT_SERVICE, PRINT_TRAP, PrintArgument};
use crate::{Atomic, Binary, Cast, Inst, Op, Scalar, Space, Unary, eval};

/// An instruction with its operands' values.
#[derive(Clone, Copy)]
struct Operands<'a> {
    frame: &'a Frame<'a>,
    inst: &'a Inst,
}

impl<'a> Operands<'a> {
    fn lanes(self, index: usize) -> &'a [u64] {
        self.frame.get(self.inst.args[index])
    }

    fn scalar(self, index: usize) -> u64 {
        self.lanes(index)[0]
    }

    fn lane_type(self, index: usize) -> Scalar {
        self.frame.function.ty(self.inst.args[index]).scalar
    }

    /// The number and address of each active record of a masked access, whose mask is its last operand.
    fn records(self, element: Scalar) -> impl Iterator<Item = (usize, u64)> {
        let mask = self.lanes(self.inst.args.len() - 1);
        (0..mask.len()).filter(|&lane| mask[lane] != 0).map(move |lane| {
            let offset = match self.inst.op {
                Op::Gather { scale, .. } | Op::Scatter { scale, .. } => {
                    self.lane_type(1).signed(self.lanes(1)[lane]).wrapping_mul(scale.into())
                }
                _ => lane as i64 * i64::from(element.bytes()),
            };
            (lane, self.scalar(0).wrapping_add_signed(offset))
        })
    }
}

impl Interpreter<'_> {
    pub(super) fn execute(&mut self, frame: &Frame, id: [u64; 3], inst: &Inst, out: &mut Vec<u64>) -> Checked<()> {
        let args = Operands { frame, inst };
        match inst.op {
            Op::SlotAddr(slot) => out.push(frame.slots[slot]),
            Op::GlobalAddr(global) => out.push(self.globals[global]),
            Op::WorkItem(query, dimension) => out.push(self.grid.query(query, dimension.into(), self.group, id)),
            Op::HasFma => out.push(self.fuse.into()),
            Op::IsIn(space) => out.extend(args.lanes(0).iter().map(|&at| u64::from(self.memory.space_of(at) == space))),
            Op::Fence(_) | Op::Prefetch => {}
            Op::CallHost => {
                let mut operands = Vec::new();
                frame.get_all(&inst.args, &mut operands);
                out.push(self.host.ok_or("there is no host to call")?(&operands) & inst.ty.scalar.ones());
            }
            Op::Print if args.scalar(2) as u32 & PRINT_TRAP != 0 => return Err("a trap is reached".into()),
            Op::Print if args.scalar(2) as u32 == PRINT_POLL => out.push(0),
            Op::Print if args.scalar(2) as u32 & PRINT_SERVICE != 0 => return Err("there is no host to ask".into()),
            Op::Print => out.push(self.print(args)?),
            op if op.is_pure() => compute(args, self.fuse, self.flushes_denormals, out)?,
            _ => self.access(args, out)?,
        }
        Ok(())
    }

    fn access(&mut self, args: Operands, out: &mut Vec<u64>) -> Checked<()> {
        let (memory, ty, address) = (&mut self.memory, args.inst.ty, args.scalar(0));
        let last = args.inst.args.len() - 1;
        out.resize(ty.lanes.into(), undefined_lane(ty));
        match args.inst.op {
            Op::Load(access) => memory.load(access.space, address, ty.scalar, out)?,
            Op::Store(access) => memory.store(access.space, address, args.lane_type(1), args.lanes(1))?,
            Op::Copy { bytes, to, from } => {
                if (1..bytes.into()).contains(&address.abs_diff(args.scalar(1))) {
                    return Err("a copy's ranges overlap".into());
                }
                let source = memory.read(from, args.scalar(1), bytes as usize)?.to_vec();
                memory.write(to, address, source.len())?.copy_from_slice(&source);
            }
            Op::Zero { bytes, space } => memory.write(space, address, bytes as usize)?.fill(0),
            Op::Atomic(op, space, _) => {
                let old = memory.load_lane(space, address, ty.scalar)?;
                let new = match op.binary() {
                    Some(op) => eval::binary(op, ty.scalar, old, args.scalar(1)),
                    None if op == Atomic::CompareExchange && old != args.scalar(1) => old,
                    None => args.scalar(last),
                };
                memory.store(space, address, ty.scalar, &[new])?;
                out[0] = old;
            }
            Op::MaskedLoad(access) | Op::Gather { access, .. } => {
                let fields = out.len() / args.lanes(last).len();
                for (record, address) in args.records(ty.scalar) {
                    memory.load(access.space, address, ty.scalar, &mut out[record * fields..][..fields])?;
                }
            }
            Op::MaskedStore(access) | Op::Scatter { access, .. } => {
                let (element, lanes) = (args.lane_type(last - 1), args.lanes(last - 1));
                let fields = lanes.len() / args.lanes(last).len();
                for (record, address) in args.records(element) {
                    memory.store(access.space, address, element, &lanes[record * fields..][..fields])?;
                }
            }
            op => return Err(format!("{op:?} is not an instruction")),
        }
        Ok(())
    }

    fn print(&mut self, args: Operands) -> Checked<u64> {
        let memory = &mut self.memory;
        let (mut address, mut arguments) = (args.scalar(1), Vec::new());
        for _ in 0..args.scalar(2) {
            let mut head = [0; 2];
            memory.load(Space::Private, address, Scalar::I32, &mut head)?;
            let (kind, bytes) = (head[0] as u32, 8 * head[1]);
            let mut lanes: Vec<_> =
                decode(Scalar::I64, memory.read(Space::Private, address + 8, bytes as usize)?).collect();
            if let (PrintArgument::STRING, &[string]) = (kind, &lanes[..]) {
                lanes = memory.read_string(string)?.into_iter().map(u64::from).collect();
            }
            arguments.push((kind, lanes));
            address += 8 + bytes;
        }
        self.printed.push(Printed { format: memory.read_string(args.scalar(0))?, arguments });
        Ok(0)
    }
}

fn compute(args: Operands, fuse: bool, flushes: bool, out: &mut Vec<u64>) -> Checked<()> {
    let (Inst { op, ty, .. }, first) = (args.inst, args.lanes(0));
    let (from, count) = (args.lane_type(0), usize::from(ty.lanes));
    match *op {
        Op::Cast(Cast::Bits) if first.len() != count => {
            out.extend(decode(ty.scalar, &Vec::from_iter(encode(from, first))))
        }
        Op::Select if first.len() == 1 => out.extend(args.lanes(2 - first[0] as usize)),
        Op::Splat => out.resize(count, first[0]),
        Op::Concat => args.frame.get_all(&args.inst.args, out),
        Op::Extract(lane) => out.extend(&first[lane.into()..][..count]),
        Op::Insert(lane) => {
            out.extend(first);
            out[usize::from(lane)] = args.scalar(1);
        }
        Op::Shuffle(picks) => {
            let pick = |&pick: &u64| args.lanes(pick as usize / first.len())[pick as usize % first.len()];
            out.extend(args.frame.function[picks].iter().map(pick));
        }
        Op::Transpose(row) => out.extend((0..row.into()).flat_map(|column| first[column..].iter().step_by(row.into()))),
        Op::Any => out.push(first.contains(&1).into()),
        Op::All => out.push((!first.contains(&0)).into()),
        Op::MaskBits => out.push(first.iter().rfold(0, |bits, lane| bits << 1 | lane)),
        op => {
            let mut operands = [0; 3];
            let operands = &mut operands[..args.inst.args.len()];
            for lane in 0..count {
                operands.iter_mut().enumerate().for_each(|(index, operand)| *operand = args.lanes(index)[lane]);
                let bits = compute_lane(op, from, ty.scalar, operands, fuse, flushes);
                out.push(bits.ok_or_else(|| format!("{op:?} is not an instruction"))?);
            }
        }
    }
    Ok(())
}

fn compute_lane(op: Op, from: Scalar, to: Scalar, operands: &[u64], fuse: bool, flushes: bool) -> Option<u64> {
    let lane = |op, operands: &[u64]| {
        if flushes { eval::flushing_lane(op, from, to, operands) } else { eval::lane(op, from, to, operands) }
    };
    match (op, operands) {
        (Op::Unary(op @ (Unary::RoughRecip | Unary::RoughRsqrt)), &[x]) => {
            let flush = |bits| if flushes { eval::flush(to, bits) } else { bits };
            Some(flush(eval::unary(op, to, flush(x))))
        }
        (Op::MulAdd, _) if fuse => lane(Op::Fma, operands),
        (Op::MulAdd, &[x, y, z]) => lane(Op::Binary(Binary::FAdd), &[lane(Op::Binary(Binary::FMul), &[x, y])?, z]),
        _ => lane(op, operands),
    }
}
