// Reading and writing one pixel inside an image. Its place is a column, a row, and a slice or layer.
//
// The commonest formats are inlined, behind branches that all work-items share. The others, and images too large for
// 32-bit offsets, take a call.

// For each channel order from CLK_R on, a digit for each of x, y, z and w, lowest first: the channel that holds it, or
// 4 for zero and 5 for one.
//@
constant ushort __pixel_layouts[10] = {0x5440, 0x0444, 0x5410, 0x1440, 0x5210, 0x3210, 0x3012, 0x0321, 0x0000, 0x5000};

//@
int __pixel_has_alpha(constant void *image) {
    int order = __ir_image_order(image);
    return (order != CLK_R) & (order != CLK_RG) & (order != CLK_LUMINANCE);
}

// The sum of the channel type and the shifted order, or 0 for a large image. BGRA counts as RGBA.
//@
int __pixel_format(constant void *image) {
    int order = __ir_image_order(image);
    order = __ir_select(order == CLK_BGRA, CLK_RGBA, order);
    return __ir_select(__ir_image_is_small(image), (order << 16) + __ir_image_type(image), 0);
}

//@ T=int,uint,float
$T4 __pixel_swap_if_bgra(constant void *image, $T4 colour) {
    return __ir_select(__ir_image_order(image) == CLK_BGRA, colour.zyxw, colour);
}

//@ F/T=near/int,far/long
global uchar *__pixel_$F(constant void *image, int3 at, int bytes) {
    $T row = at.y * ($T)__ir_image_row_pitch(image) + at.z * ($T)__ir_image_slice_pitch(image);
    return __ir_image_data(image) + (row + at.x * ($T)bytes);
}

// `x / 255.0f` for a byte, to the last bit.
//@ N=_,4
float$N __pixel_byte_to_float(int$N x) {
    float$N number = __ir_to_float(x);
    return __ir_mad(number, 0x1.01p-8f, __ir_mul(number, 0x1.010102p-24f));
}

// The low 16 bits are `x * scale`, saturated and rounded to even.
//@ N=_,4
int$N __pixel_to_norm(float$N x, float low, float scale) {
    return as_int$N(__ir_add(clamp(__ir_mul(x, scale), low, scale), 0x1.8p23f));
}

//@ N=_,4
int$N __pixel_to_byte(float$N x) {
    return __pixel_to_norm(x, 0.0f, 255.0f) & 0xff;
}

//@ N=_,4
int$N __pixel_to_byte(int$N x) {
    return clamp(x, -128, 127) & 0xff;
}

//@ N=_,4
int$N __pixel_to_byte(uint$N x) {
    return as_int$N(min(x, 255u));
}

//@ N=_,4
int$N __pixel_byte_to_int(int$N x) {
    return x << 24 >> 24;
}

//@ N=_,4
uint$N __pixel_byte_to_uint(int$N x) {
    return as_uint$N(x);
}

//@
float __pixel_load_float(global uchar *pixel, int channel, int type) {
    switch (type) {
    case CLK_UNORM_INT8: return pixel[channel] / 255.0f;
    case CLK_SNORM_INT8: return max(((global char *)pixel)[channel] / 127.0f, -1.0f);
    case CLK_UNORM_INT16: return ((global ushort *)pixel)[channel] / 65535.0f;
    case CLK_SNORM_INT16: return max(((global short *)pixel)[channel] / 32767.0f, -1.0f);
    case CLK_HALF_FLOAT: return __half_to_float((int)((global ushort *)pixel)[channel]);
    case CLK_FLOAT: return ((global float *)pixel)[channel];
    default: return 0;
    }
}

//@
void __pixel_store(global uchar *pixel, int channel, int type, float x) {
    float number = __ir_select(x == x, x, 0.0f);
    switch (type) {
    case CLK_UNORM_INT8: pixel[channel] = __pixel_to_byte(x); break;
    case CLK_SNORM_INT8: pixel[channel] = __pixel_to_norm(number, -128.0f, 127.0f); break;
    case CLK_UNORM_INT16: ((global ushort *)pixel)[channel] = __pixel_to_norm(x, 0.0f, 65535.0f); break;
    case CLK_SNORM_INT16: ((global ushort *)pixel)[channel] = __pixel_to_norm(number, -32768.0f, 32767.0f); break;
    case CLK_HALF_FLOAT: ((global ushort *)pixel)[channel] = __half_from(x); break;
    case CLK_FLOAT: ((global float *)pixel)[channel] = x; break;
    }
}

// A function of the wrong sign for the image is undefined, yet programs call it, so only the channel's size counts.
//@ U=_,u
$Uint __pixel_load_$Uint(global uchar *pixel, int channel, int type) {
    switch (type) {
    case CLK_SIGNED_INT8: case CLK_UNSIGNED_INT8: case CLK_UNORM_INT8: return ((global $Uchar *)pixel)[channel];
    case CLK_SIGNED_INT16: case CLK_UNSIGNED_INT16: case CLK_UNORM_INT16: return ((global $Ushort *)pixel)[channel];
    case CLK_SIGNED_INT32: case CLK_UNSIGNED_INT32: case CLK_FLOAT: return ((global $Uint *)pixel)[channel];
    default: return 0;
    }
}

//@ U=_,u
void __pixel_store(global uchar *pixel, int channel, int type, $Uint x) {
    switch (type) {
    case CLK_SIGNED_INT8: case CLK_UNSIGNED_INT8: case CLK_UNORM_INT8:
        pixel[channel] = __pixel_to_byte(x);
        break;
    case CLK_SIGNED_INT16: case CLK_UNSIGNED_INT16: case CLK_UNORM_INT16:
        ((global $Ushort *)pixel)[channel] = convert_$Ushort_sat(x);
        break;
    case CLK_SIGNED_INT32: case CLK_UNSIGNED_INT32: case CLK_FLOAT:
        ((global $Uint *)pixel)[channel] = x;
        break;
    }
}

//@ T=int,uint,float
__attribute__((cold)) $T4 __pixel_read_any_$T(constant void *image, int x, int y, int z) {
    global uchar *pixel = __pixel_far(image, (int3)(x, y, z), __ir_image_pixel_bytes(image));
    $T4 colour = 0;
    // The leading digit ends the loop.
    for (int layout = 0x10000 | __pixel_layouts[__ir_image_order(image) - CLK_R]; layout > 1; layout >>= 4) {
        $T component = layout & 4 ? ($T)(layout & 1) : __pixel_load_$T(pixel, layout & 3, __ir_image_type(image));
        colour = ($T4)(colour.yzw, component);
    }
    return colour;
}

// From w down, so that x has the last word where they share a channel.
//@ T=int,uint,float
__attribute__((cold)) void __pixel_write_any(constant void *image, int x, int y, int z, $T4 colour) {
    global uchar *pixel = __pixel_far(image, (int3)(x, y, z), __ir_image_pixel_bytes(image));
    for (int layout = __pixel_layouts[__ir_image_order(image) - CLK_R] << 4 | 8; layout & 0xffff; layout <<= 4) {
        if (!(layout >> 16 & 4)) {
            __pixel_store(pixel, layout >> 16 & 3, __ir_image_type(image), colour.w);
        }
        colour = colour.wxyz;
    }
}

//@ T/B/W=float/UNORM_INT8/FLOAT,int/SIGNED_INT8/SIGNED_INT32,uint/UNSIGNED_INT8/UNSIGNED_INT32
$T4 __pixel_read_$T(constant void *image, int3 at) {
    int format = __pixel_format(image);
    if (format == (CLK_RGBA << 16) + CLK_$W) {
        return __ir_load4((global $T *)__pixel_near(image, at, 16));
    }
    if (format == (CLK_RGBA << 16) + CLK_$B) {
        uint bytes = *(global uint *)__pixel_near(image, at, 4);
        int4 channels = as_int4((uint4)(bytes & 0xff, bytes >> 8 & 0xff, bytes >> 16 & 0xff, bytes >> 24));
        return __pixel_swap_if_bgra(image, __pixel_byte_to_$T(channels));
    }
    if (format == (CLK_R << 16) + CLK_$W) {
        return ($T4)(*(global $T *)__pixel_near(image, at, 4), ($T2)0, ($T)1);
    }
    if (format == (CLK_R << 16) + CLK_$B) {
        return ($T4)(__pixel_byte_to_$T((int)*__pixel_near(image, at, 1)), ($T2)0, ($T)1);
    }
    return __pixel_read_any_$T(image, at.x, at.y, at.z);
}

//@ T/B/W=float/UNORM_INT8/FLOAT,int/SIGNED_INT8/SIGNED_INT32,uint/UNSIGNED_INT8/UNSIGNED_INT32
void __pixel_write(constant void *image, int3 at, $T4 colour) {
    int format = __pixel_format(image);
    if (format == (CLK_RGBA << 16) + CLK_$W) {
        __ir_store((global $T *)__pixel_near(image, at, 16), colour);
    } else if (format == (CLK_RGBA << 16) + CLK_$B) {
        int4 bytes = __pixel_to_byte(__pixel_swap_if_bgra(image, colour));
        *(global int *)__pixel_near(image, at, 4) = bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24;
    } else if (format == (CLK_R << 16) + CLK_$W) {
        *(global $T *)__pixel_near(image, at, 4) = colour.x;
    } else if (format == (CLK_R << 16) + CLK_$B) {
        *__pixel_near(image, at, 1) = __pixel_to_byte(colour.x);
    } else {
        __pixel_write_any(image, at.x, at.y, at.z, colour);
    }
}
