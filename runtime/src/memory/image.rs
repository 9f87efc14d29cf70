//! Images of all six kinds, each seen as up to three axes of pixels.

use std::sync::Arc;

use davit_ir::{ImageKind, abi};
use opencl_sys::*;

use super::format::Format;
use super::transfer::Place;
use super::{Backing, Form, Memory, flags};
use crate::device::limits::{self, IMAGE_2D_EXTENT, IMAGE_3D_EXTENT, IMAGE_BUFFER_PIXELS, IMAGE_LAYERS};
use crate::{Context, Error, Info, Result, object};

const BAD_SHAPE: i32 = CL_INVALID_IMAGE_DESCRIPTOR;
/// What the specification gives for a bad view of another object, whether or not the format is at fault.
const BAD_VIEW: i32 = CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;

/// A `cl_image_desc`. Fields that the type of image lacks are ignored.
#[derive(Clone, Copy, Default)]
pub struct ImageShape<'a> {
    pub object_type: u32,
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub layers: usize,
    /// The host data's row and slice pitches, where 0 means packed.
    pub pitches: [usize; 2],
    /// The buffer or image whose memory this one shares.
    pub buffer: Option<&'a Arc<Memory>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Axis {
    Width,
    Height,
    Depth,
    Layers,
}
use Axis::*;

struct Kind {
    object_type: u32,
    in_kernels: ImageKind,
    /// In the order of an origin's coordinates.
    axes: &'static [Axis],
    /// The most pixels along an axis, apart from layers.
    limit: usize,
}

const fn kind(object_type: u32, in_kernels: ImageKind, axes: &'static [Axis], limit: usize) -> Kind {
    Kind { object_type, in_kernels, axes, limit }
}

const KINDS: &[Kind] = &[
    kind(CL_MEM_OBJECT_IMAGE1D, ImageKind::Image1d, &[Width], IMAGE_2D_EXTENT),
    kind(CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageKind::Image1dBuffer, &[Width], IMAGE_BUFFER_PIXELS),
    kind(CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageKind::Image1dArray, &[Width, Layers], IMAGE_2D_EXTENT),
    kind(CL_MEM_OBJECT_IMAGE2D, ImageKind::Image2d, &[Width, Height], IMAGE_2D_EXTENT),
    kind(CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageKind::Image2dArray, &[Width, Height, Layers], IMAGE_2D_EXTENT),
    kind(CL_MEM_OBJECT_IMAGE3D, ImageKind::Image3d, &[Width, Height, Depth], IMAGE_3D_EXTENT),
];

pub(super) fn is_image_type(object_type: u32) -> bool {
    KINDS.iter().any(|kind| kind.object_type == object_type)
}

impl Kind {
    fn has_slices(&self) -> bool {
        matches!(self.axes.last(), Some(Depth | Layers))
    }

    /// Fills in and checks the row and slice pitches of host data that holds `region`, whose first extent is in bytes.
    fn pitches(&self, region: [usize; 3], [row, slice]: [usize; 2], code: i32) -> Result<[usize; 2]> {
        let row = if row == 0 { region[0] } else { row };
        ensure!(row >= region[0], code, "the row pitch {row} is less than a row's {} bytes", region[0]);
        let least = row.saturating_mul(if self.axes.contains(&Height) { region[1] } else { 1 });
        let slice = if slice == 0 || !self.has_slices() { least } else { slice };
        ensure!(slice >= least, code, "the slice pitch {slice} is less than a slice's {least} bytes");
        ensure!(slice <= isize::MAX as usize / IMAGE_LAYERS, code, "the pitches are too large for any memory");
        Ok([row, slice])
    }

    /// The bytes along the second and third axes.
    fn strides(&self, [row, slice]: [usize; 2]) -> [usize; 2] {
        if self.axes.contains(&Height) { [row, slice] } else { [slice, slice] }
    }

    fn extent(&self, shape: &ImageShape) -> Result<[usize; 3]> {
        let mut extent = [1; 3];
        for (size, axis) in extent.iter_mut().zip(self.axes) {
            let (name, given, limit) = match axis {
                Width => ("width", shape.width, self.limit),
                Height => ("height", shape.height, self.limit),
                Depth => ("depth", shape.depth, self.limit),
                Layers => ("array size", shape.layers, IMAGE_LAYERS),
            };
            ensure!((1..=limit).contains(&given), CL_INVALID_IMAGE_SIZE, "the {name} {given} is not from 1 to {limit}");
            *size = given;
        }
        Ok(extent)
    }
}

pub(crate) struct Image {
    pub format: Format,
    kind: &'static Kind,
    extent: [usize; 3],
    pitches: [usize; 2],
}

impl Image {
    pub fn object_type(&self) -> u32 {
        self.kind.object_type
    }

    /// Whether it may be the argument for a parameter of this kind.
    pub fn fits(&self, kind: ImageKind) -> bool {
        match (kind, self.kind.in_kernels) {
            (ImageKind::Image2dDepth, ImageKind::Image2d) | (ImageKind::Image2dArrayDepth, ImageKind::Image2dArray) => {
                self.format.order == CL_DEPTH
            }
            (wanted, own) => wanted == own,
        }
    }

    /// The row and slice pitches as the application sees them.
    pub fn reported_pitches(&self) -> [usize; 2] {
        [self.pitches[0], if self.kind.has_slices() { self.pitches[1] } else { 0 }]
    }

    fn size(&self, axis: Axis) -> Option<usize> {
        self.kind.axes.iter().position(|&own| own == axis).map(|index| self.extent[index])
    }

    /// A region of pixels, with its first extent in bytes.
    pub fn in_bytes(&self, region: [usize; 3]) -> [usize; 3] {
        [region[0] * self.format.pixel_bytes(), region[1], region[2]]
    }

    /// Host memory that holds a valid region of this image.
    pub fn host_place(&self, address: usize, region: [usize; 3], pitches: [usize; 2]) -> Result<Place> {
        let has_slices = self.kind.has_slices();
        ensure!(has_slices || pitches[1] == 0, CL_INVALID_VALUE, "a slice pitch is given for a 1D or 2D image");
        let pitches = self.kind.pitches(self.in_bytes(region), pitches, CL_INVALID_VALUE)?;
        Ok(Place::host(address, self.kind.strides(pitches)))
    }
}

impl Memory {
    /// # Safety
    /// `host` is zero or the address of the data that `shape` describes, which outlives the image if it uses it.
    pub unsafe fn image(
        context: &Arc<Context>,
        properties: &[u64],
        flags: u64,
        format: cl_image_format,
        shape: &ImageShape,
        host: usize,
    ) -> Result<Arc<Self>> {
        object::properties(properties, [], CL_INVALID_PROPERTY)?;
        flags::check(flags)?;
        let format = Format::new(format, shape.object_type)?;
        let kind = KINDS.iter().find(|kind| kind.object_type == shape.object_type);
        let kind =
            kind.ok_or_else(|| error!(BAD_SHAPE, "image_type {:#x} is not a type of image", shape.object_type))?;
        let mut image = Image { format, kind, extent: kind.extent(shape)?, pitches: [0; 2] };
        let region = image.in_bytes(image.extent);
        image.pitches = kind.pitches(region, [0; 2], BAD_SHAPE)?;
        if let Some(parent) = shape.buffer {
            ensure!(Arc::ptr_eq(context, &parent.context), BAD_SHAPE, "mem_object belongs to another context");
            image.pitches = parent.view_pitches(&image, shape.pitches[0])?;
            return parent.view_as(image, properties, flags, host);
        }
        ensure!(kind.in_kernels != ImageKind::Image1dBuffer, BAD_SHAPE, "a 1D buffer image needs a buffer");
        flags::check_host_pointer(flags, host)?;
        let has_pitch = shape.pitches[0] != 0 || (kind.has_slices() && shape.pitches[1] != 0);
        ensure!(host != 0 || !has_pitch, BAD_SHAPE, "a pitch is given, but host_ptr is null");
        let given = kind.pitches(region, shape.pitches, BAD_SHAPE)?;
        let is_whole = given.iter().all(|pitch| pitch.is_multiple_of(format.pixel_bytes()));
        ensure!(is_whole, BAD_SHAPE, "the pitches {given:?} are not whole numbers of pixels");
        ensure!(given[1].is_multiple_of(given[0]), BAD_SHAPE, "the slice pitch is not a multiple of the row pitch");
        if flags & CL_MEM_USE_HOST_PTR != 0 {
            image.pitches = given;
        }
        let bytes = image.pitches[1] * image.size(Depth).or(image.size(Layers)).unwrap_or(1);
        let fits = bytes as u64 <= limits::allocation_bytes();
        ensure!(fits, CL_MEM_OBJECT_ALLOCATION_FAILURE, "the image's {bytes} bytes exceed the largest allocation");
        let strides = kind.strides(image.pitches);
        let backing = Backing::new(context, flags, (bytes, 0), host)?;
        let image = Self::assemble(context, properties, flags, bytes, backing, Form::Image(image));
        let to = image.place(0, strides);
        // SAFETY: the image was sized for the region, and the caller vouches for `host`.
        unsafe { image.initialise(to, Place::host(host, kind.strides(given)), region) }
    }

    /// Checks that a new image may share this object's memory, and lays it out. A `row` pitch of 0 is the default.
    fn view_pitches(&self, view: &Image, row: usize) -> Result<[usize; 2]> {
        match (view.kind.in_kernels, self.as_image_if_any()) {
            (ImageKind::Image1dBuffer, None) => Ok(view.pitches),
            (ImageKind::Image2d, None) => {
                let pitches = view.kind.pitches(view.in_bytes(view.extent), [row, 0], BAD_SHAPE)?;
                let is_aligned = [row, self.address].iter().all(|at| at.is_multiple_of(view.format.pixel_bytes()));
                ensure!(is_aligned, BAD_VIEW, "the row pitch or the buffer's address is not a multiple of a pixel");
                Ok(pitches)
            }
            (ImageKind::Image2d, Some(own)) if own.kind.in_kernels == ImageKind::Image2d => {
                let is_same = view.extent == own.extent && [0, own.pitches[0]].contains(&row);
                ensure!(is_same, BAD_VIEW, "the size or the row pitch is not that of mem_object");
                ensure!(view.format.can_view(own.format), BAD_VIEW, "the format does not suit that of mem_object");
                Ok(own.pitches)
            }
            _ => Err(error!(BAD_SHAPE, "this type of image cannot be made from mem_object")),
        }
    }

    fn view_as(self: &Arc<Self>, image: Image, properties: &[u64], flags: u64, host: usize) -> Result<Arc<Self>> {
        let inherited = flags::inherit(flags, self.flags)?;
        flags::check_host_pointer(flags, host)?;
        let bytes = image.pitches[1];
        ensure!(bytes <= self.bytes, CL_INVALID_IMAGE_SIZE, "the image needs {bytes} bytes, more than its buffer has");
        Ok(Self::assemble(
            &self.context,
            properties,
            inherited,
            bytes,
            Backing::Parent(self.clone(), 0),
            Form::Image(image),
        ))
    }

    /// How many numbers make the colour that fills this image.
    pub fn colour_components(&self) -> usize {
        self.as_image_if_any().map_or(0, |image| image.format.colour_components())
    }

    /// Checks that a region of pixels lies in this image, and finds it.
    pub(crate) fn image_place(self: &Arc<Self>, origin: [usize; 3], region: [usize; 3]) -> Result<Place> {
        let image @ Image { extent, .. } = self.as_image()?;
        let fits = (0..3).all(|axis| region[axis] > 0 && origin[axis].saturating_add(region[axis]) <= extent[axis]);
        ensure!(fits, CL_INVALID_VALUE, "region {region:?} at {origin:?} is empty, or leaves an image of {extent:?}");
        let strides = image.kind.strides(image.pitches);
        Ok(self.place(image.in_bytes(origin)[0] + origin[1] * strides[0] + origin[2] * strides[1], strides))
    }

    /// Whether this is a 3D image or an array.
    pub fn has_slices(&self) -> bool {
        self.as_image_if_any().is_some_and(|image| image.kind.has_slices())
    }

    /// The image as a kernel sees it.
    pub(crate) fn descriptor(&self) -> Result<abi::Image> {
        let image = self.as_image()?;
        let size = |axis| image.size(axis).unwrap_or(1) as u32;
        Ok(abi::Image {
            data: self.address as u64,
            row_pitch: image.pitches[0] as u64,
            slice_pitch: image.pitches[1] as u64,
            width: size(Width),
            height: size(Height),
            depth: size(Depth),
            layers: size(Layers),
            channel_order: image.format.order,
            channel_type: image.format.channel_type,
            pixel_bytes: image.format.pixel_bytes() as u32,
            is_small: (self.bytes < 1 << 31).into(),
        })
    }

    pub fn image_info(&self, name: u32) -> Result<Info> {
        let image = self.as_image()?;
        let size = |axis| image.size(axis).unwrap_or(0).into();
        Ok(match name {
            CL_IMAGE_FORMAT => Info::list([image.format.order, image.format.channel_type]),
            CL_IMAGE_ELEMENT_SIZE => image.format.pixel_bytes().into(),
            CL_IMAGE_ROW_PITCH => image.reported_pitches()[0].into(),
            CL_IMAGE_SLICE_PITCH => image.reported_pitches()[1].into(),
            CL_IMAGE_WIDTH => size(Width),
            CL_IMAGE_HEIGHT => size(Height),
            CL_IMAGE_DEPTH => size(Depth),
            CL_IMAGE_ARRAY_SIZE => size(Layers),
            CL_IMAGE_BUFFER => self.parent().into(),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => 0u32.into(),
            _ => return Err(Error::unknown_query(name)),
        })
    }
}
