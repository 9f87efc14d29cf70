//! GNU's `asm`. One with no instructions only passes values on, or holds the optimiser back.

use super::expressions::Operand;
use super::tree::{Kind, Node, Place, Stmt};
use super::types::Type;
use super::{Checked, Checker};
use crate::source::Span;
use crate::syntax::ast::{Asm, AsmOperand};

/// `CLK_GLOBAL_MEM_FENCE`.
const GLOBAL_FENCE: u64 = 2;

impl<'t> Checker<'t> {
    pub(super) fn file_scope_asm(&mut self, asm: &Asm) -> Checked<()> {
        if self.has_instructions(asm)? {
            return self.fail(asm.text[0].span, "inline assembly is not supported");
        }
        Ok(())
    }

    pub(super) fn asm_statement(&mut self, asm: &Asm, span: Span) -> Checked<()> {
        let section = |index: usize| asm.sections.get(index).copied().unwrap_or_default();
        let (outputs, inputs, clobbers) = (section(0), section(1), section(2));
        let mut places = Vec::new();
        for output in outputs {
            let value = output.value.ok_or_else(|| self.error(span, "an operand of 'asm' needs a value"))?;
            places.push(match self.operand(value)? {
                Operand::Place(array) if matches!(array.ty(), Type::Array(_)) => array,
                operand => self.modifiable(operand, value.span)?,
            });
        }
        // Every input is read before any output is written.
        let mut results: Vec<Option<Node<'t>>> = vec![None; outputs.len()];
        for input in inputs {
            let value = input.value.ok_or_else(|| self.error(span, "an operand of 'asm' needs a value"))?;
            let node = match self.tied_output(input, outputs)? {
                Some(index) => {
                    let value = self.value(value).and_then(|node| self.cast(node, places[index].ty(), span))?;
                    let (first, again) = self.twice(value, span)?;
                    results[index] = Some(again);
                    first
                }
                None => self.discarded(value)?,
            };
            self.emit(Stmt::Eval(node));
        }
        for (place, result) in places.into_iter().zip(results) {
            self.write_output(place, result);
        }
        for clobber in clobbers {
            if self.string_bytes(clobber.constraint)? == b"memory" {
                let fence = self.call_builtin("mem_fence", &[self.constant(Type::UINT, GLOBAL_FENCE)], span)?;
                self.emit(Stmt::Eval(fence));
            }
        }
        if self.has_instructions(asm)? {
            let refusal = self.refusal("inline assembly", span);
            self.emit(Stmt::Eval(refusal));
        }
        Ok(())
    }

    fn has_instructions(&mut self, asm: &Asm) -> Checked<bool> {
        let text = self.string_bytes(asm.text)?;
        let is_comment = |line: &[u8]| line.starts_with(b"#") || line.starts_with(b"//");
        let is_block_comment =
            |line: &[u8]| line.starts_with(b"/*") && line.windows(2).position(|it| it == b"*/") == Some(line.len() - 2);
        let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        Ok(!lines.all(|line| line.is_empty() || is_comment(line) || is_block_comment(line)))
    }

    /// The output whose register an input shares, which its constraint gives by number or as `[name]`.
    fn tied_output(&mut self, input: &AsmOperand, outputs: &[AsmOperand]) -> Checked<Option<usize>> {
        let constraint = self.string_bytes(input.constraint)?;
        let constraint = String::from_utf8_lossy(&constraint);
        let name = constraint.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let is_named = |output: &AsmOperand| output.name.is_some_and(|it| Some(self.text(it.symbol)) == name);
        Ok(constraint.parse().ok().filter(|&index| index < outputs.len()).or_else(|| outputs.iter().position(is_named)))
    }

    fn write_output(&mut self, place: &'t Place<'t>, result: Option<Node<'t>>) {
        self.emit(Stmt::Eval(result.map_or(place.address, |value| self.node(value.ty, Kind::Store(place, value)))));
    }
}
