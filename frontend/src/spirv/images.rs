//! Images and samplers.

use davit_ir::{Builder, ImageKind, Value};
use rspirv::spirv::{ImageOperands, Op, Word};

use super::body::{Body, Computation, Operand, Outcome};
use super::reader::unsupported;
use super::types::{Kind, Type};
use super::{Checked, Id, require};

/// The query for each coordinate.
fn extents(image: Operand) -> Checked<&'static [&'static str]> {
    let Kind::Image(kind, _) = image.ty.kind else { return Err("an image is needed".into()) };
    Ok(match kind {
        ImageKind::Image1d | ImageKind::Image1dBuffer => &["width"],
        ImageKind::Image1dArray => &["width", "array_size"],
        ImageKind::Image2d | ImageKind::Image2dDepth => &["width", "height"],
        ImageKind::Image2dArray | ImageKind::Image2dArrayDepth => &["width", "height", "array_size"],
        ImageKind::Image3d => &["width", "height", "depth"],
    })
}

fn is_depth(image: Operand) -> bool {
    matches!(image.ty.kind, Kind::Image(ImageKind::Image2dDepth | ImageKind::Image2dArrayDepth, _))
}

/// Chooses among the forms of an access, which `spell` gives from the function's suffix and the texel's type.
fn by_texel(texel: Type, flags: &[Word], spell: impl Fn(&str, &str) -> String) -> Checked<String> {
    let flags = ImageOperands::from_bits_retain(flags.first().copied().unwrap_or(0));
    let known =
        ImageOperands::LOD | ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND | ImageOperands::NONTEMPORAL;
    require!(known.contains(flags), "its image operands are not supported");
    Ok(match texel.is_integer() {
        false if texel.is_half() => spell("h", "half"),
        false => spell("f", "float"),
        true if flags.contains(ImageOperands::SIGN_EXTEND) => spell("i", "int"),
        true if flags.contains(ImageOperands::ZERO_EXTEND) => spell("ui", "uint"),
        // Only the image knows.
        true => {
            let is_signed = "(uint)get_image_channel_data_type(x0) - CLK_SIGNED_INT8 < 3";
            format!("({is_signed} ? {} : {})", spell("i", "int"), spell("ui", "uint"))
        }
    })
}

impl Body<'_, '_> {
    pub fn image(&mut self, Computation { op, ty, id, operands }: Computation) -> Outcome {
        Ok(Some(match (op, operands) {
            (Op::SampledImage, &[image, sampler]) => {
                let sampler = self.operand(sampler)?;
                self.samplers.insert(id, sampler);
                self.value(image)?
            }
            (Op::Image, &[sampled]) => self.value(sampled)?,
            (Op::ImageSampleExplicitLod, &[image, at, ref flags @ ..]) => {
                let sampler = *self.samplers.get(&image).ok_or("an OpSampledImage is needed")?;
                self.read_image(ty, image, Some(sampler), at, flags)?
            }
            (Op::ImageRead, &[image, at, ref flags @ ..]) => self.read_image(ty, image, None, at, flags)?,
            (Op::ImageQueryFormat | Op::ImageQueryOrder | Op::ImageQuerySize | Op::ImageQuerySizeLod, &[image, ..]) => {
                let (image, name) = (self.operand(image)?, self.unit.spell(ty, false)?);
                let expression = match op {
                    Op::ImageQueryFormat => "get_image_channel_data_type(x0) - CLK_SNORM_INT8".into(),
                    Op::ImageQueryOrder => "get_image_channel_order(x0) - CLK_R".into(),
                    _ => {
                        let queries: Vec<_> = extents(image)?.iter().map(|it| format!("get_image_{it}(x0)")).collect();
                        format!("({name})({})", queries.join(", "))
                    }
                };
                self.evaluate(ty, &expression, &[image])?
            }
            _ => return Ok(None),
        }))
    }

    /// As OpenCL C takes them: one, two or four.
    fn coordinates(&mut self, image: Operand, at: Id) -> Checked<Operand> {
        let (needed, at) = (extents(image)?.len() as u16, self.operand(at)?);
        require!(at.ty.lanes() >= needed, "the image needs {needed} coordinates");
        let lanes = needed.next_power_of_two();
        let picks: Vec<_> = (0..lanes).map(|lane| u64::from(lane.min(needed - 1))).collect();
        let value = if at.ty.lanes() == lanes { at.value } else { self.shuffle(at.value, at.value, &picks) };
        Ok(Operand::new(at.ty.with_lanes(lanes), value).signed(true))
    }

    fn read_image(&mut self, ty: Type, image: Id, sampler: Option<Operand>, at: Id, flags: &[Word]) -> Checked<Value> {
        let image = self.operand(image)?;
        let args: Vec<_> = [image, self.coordinates(image, at)?].into_iter().chain(sampler).collect();
        let passed = if sampler.is_some() { "x0, x2, x1" } else { "x0, x1" };
        let colour = by_texel(ty, flags, |suffix, lane| match suffix {
            _ if is_depth(image) => format!("({lane}4)(read_imagef({passed}), 0, 0, 1)"),
            "i" => format!("as_uint4(read_imagei({passed}))"),
            _ => format!("read_image{suffix}({passed})"),
        })?;
        self.evaluate(ty, &format!("({colour}){}", if ty.lanes() == 1 { ".x" } else { "" }), &args)
    }

    pub fn write_image(&mut self, operands: &[Word]) -> Checked<()> {
        let &[image, at, texel, ref flags @ ..] = operands else { return unsupported() };
        let (image, texel) = (self.operand(image)?, self.operand(texel)?);
        let args = [image, self.coordinates(image, at)?, texel];
        let statement = by_texel(texel.ty, flags, |suffix, lane| match is_depth(image) {
            true => format!("write_imagef(x0, x1, (({lane}4)(x2)).x)"),
            false => format!("write_image{suffix}(x0, x1, as_{lane}4(x2))"),
        })?;
        self.evaluate(Type::VOID, &statement, &args).map(drop)
    }
}
