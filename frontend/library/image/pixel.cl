// Reading and writing one pixel inside an image. Its place is a column, a row, and a slice or layer.
//
// The two commonest formats take one access. The others loop over their channels, which keeps the inlined code small
// and unrolls once a kernel is specialised for its images. All work-items share every branch.

// Stored channels, followed by zeros, as a colour. This is linear, so it may follow filtering, and it turns zeros into
// the border colour.
//@ T=int,uint,float
$T4 __pixel_to_colour(constant void *image, $T4 stored) {
    int order = __ir_image_order(image);
    if (order == CLK_RGBA) {
        return stored;
    }
    $T4 colour = __ir_select((order == CLK_BGRA) | (order == CLK_sBGRA), stored.zyxw, stored);
    colour = __ir_select(order == CLK_ARGB, stored.yzwx, colour);
    colour.xw = __ir_select(order == CLK_A, stored.wx, colour.xw);
    colour.yw = __ir_select(order == CLK_RA, stored.wy, colour.yw);
    colour = __ir_select((order == CLK_INTENSITY) | (order == CLK_LUMINANCE), colour.x, colour);
    int is_opaque = (order == CLK_R) | (order == CLK_RG) | (order == CLK_LUMINANCE) | (order == CLK_DEPTH);
    colour.w = __ir_select(is_opaque, ($T)1, colour.w);
    return colour;
}

//@ T=int,uint,float
$T4 __pixel_from_colour(constant void *image, $T4 colour) {
    int order = __ir_image_order(image);
    if (order == CLK_RGBA) {
        return colour;
    }
    $T4 stored = __ir_select((order == CLK_BGRA) | (order == CLK_sBGRA), colour.zyxw, colour);
    stored = __ir_select(order == CLK_ARGB, colour.wxyz, stored);
    stored.x = __ir_select(order == CLK_A, colour.w, stored.x);
    stored.y = __ir_select(order == CLK_RA, colour.w, stored.y);
    return stored;
}

// The digits are for the channel types from CLK_SNORM_INT8 on, lowest first.
//@
int __pixel_channel_bytes(int type) {
    return 0x0424214210002121 >> (type - CLK_SNORM_INT8) * 4 & 15;
}

//@
global uchar *__pixel_row(constant void *image, int3 at) {
    ulong offset = (uint)at.y * __ir_image_row_pitch(image) + (uint)at.z * __ir_image_slice_pitch(image);
    return __ir_image_data(image) + offset;
}

// `x / 255.0f`, to the last bit.
//@ N=_,4
float$N __pixel_byte_to_float(int$N x) {
    float$N number = __ir_to_float(x);
    return __ir_mad(number, 0x1.01p-8f, __ir_mul(number, 0x1.010102p-24f));
}

//@
int4 __pixel_byte_to_int(int4 x) {
    return x << 24 >> 24;
}

//@
uint4 __pixel_byte_to_uint(int4 x) {
    return as_uint4(x);
}

// The low 16 bits are `x * scale`, saturated and rounded to even.
//@ N=_,4
int$N __pixel_to_norm(float$N x, float low, float scale) {
    return as_int$N(__ir_add(clamp(__ir_mul(x, scale), low, scale), 0x1.8p23f));
}

//@
int4 __pixel_to_byte(float4 x) {
    return __pixel_to_norm(x, 0.0f, 255.0f) & 0xff;
}

//@
int4 __pixel_to_byte(int4 x) {
    return clamp(x, -128, 127) & 0xff;
}

//@
int4 __pixel_to_byte(uint4 x) {
    return as_int4(min(x, 255u));
}

//@
int __pixel_is_srgb(constant void *image) {
    return (__ir_image_order(image) == CLK_sRGBA) | (__ir_image_order(image) == CLK_sBGRA);
}

// The power 2.4 is a square times a smooth function of a root. Black and white stay exact.
//@
float __pixel_from_srgb(float x) {
    float base = __ir_mad(x - 1, 1 / 1.055f, 1.0f);
    return __ir_select(x <= 0.04045f, x * (1 / 12.92f), base * base * __from_srgb_fit(1 - __ir_sqrt(base)));
}

// The result is yet to be saturated.
//@
float __pixel_to_srgb(float x) {
    float power = __to_srgb_fit(1 - __ir_sqrt(__ir_sqrt(__ir_min(x, 1.0f))));
    return __ir_select(x >= 0.0031308f, __ir_mad(power, 1.055f, -0.055f), x * 12.92f);
}

//@
int __pixel_is_snorm(int type) {
    return (type == CLK_SNORM_INT8) | (type == CLK_SNORM_INT16);
}

// A channel's bits, zero-extended, as a number. `unused` is how many of the 32 it lacks.
//@
float __pixel_decode_float(int bits, int type, int unused) {
    if (type == CLK_FLOAT) {
        return as_float(bits);
    }
    if (type == CLK_UNORM_INT8) {
        return __pixel_byte_to_float(bits);
    }
    if (type == CLK_HALF_FLOAT) {
        return as_half((ushort)bits);
    }
    int is_signed = __pixel_is_snorm(type), sign_bits = unused * is_signed;
    return max((float)(bits << sign_bits >> sign_bits) / (int)(UINT_MAX >> (unused + is_signed)), -1.0f);
}

//@ T=int,uint
$T __pixel_decode_$T(int bits, int type, int unused) {
    return ($T)bits << unused >> unused;
}

//@
int __pixel_encode(float x, int type, int unused) {
    if (type == CLK_FLOAT) {
        return as_int(x);
    }
    if (type == CLK_HALF_FLOAT) {
        return as_ushort((half)x);
    }
    int is_signed = __pixel_is_snorm(type), largest = UINT_MAX >> (unused + is_signed);
    return __pixel_to_norm(__ir_select(x == x, x, 0.0f), (float)(~largest * is_signed), (float)largest);
}

//@ T=int,uint L=T.min H=T.max
int __pixel_encode($T x, int type, int unused) {
    return clamp(x, ($T)$L >> unused, ($T)$H >> unused);
}

// The stored channels, followed by zeros. Even a function of the wrong type for the image touches only this pixel.
//@ T/B/F=float/UNORM_INT8/1,int/SIGNED_INT8/0,uint/UNSIGNED_INT8/0
$T4 __pixel_read_$T(constant void *image, int3 at) {
    global uchar *row = __pixel_row(image, at);
    int bytes = __ir_image_pixel_bytes(image), type = __ir_image_type(image), step = __pixel_channel_bytes(type);
    if (bytes == 16) {
        return __ir_load4((global $T *)(row + at.x * 16));
    }
    if ((bytes == 4) & (type == CLK_$B)) {
        uint word = ((global uint *)row)[at.x];
        $T4 parts = __pixel_byte_to_$T(as_int4((uint4)(word & 0xff, word >> 8 & 0xff, word >> 16 & 0xff, word >> 24)));
#if $F
        if (__pixel_is_srgb(image)) {
            parts.xyz = (float3)(__pixel_from_srgb(parts.x), __pixel_from_srgb(parts.y), __pixel_from_srgb(parts.z));
        }
#endif
        return parts;
    }
    $T4 stored = 0;
    int offset = bytes;
    do {
        offset -= step;
        global uchar *channel = row + offset + at.x * bytes;
        int bits = step == 4 ? *(global int *)channel : step == 1 ? *channel : *(global ushort *)channel;
        stored = ($T4)(__pixel_decode_$T(bits, type, 32 - 8 * step), stored.xyz);
    } while (offset > 0);
    return stored;
}

//@ T/B/F=float/UNORM_INT8/1,int/SIGNED_INT8/0,uint/UNSIGNED_INT8/0
void __pixel_write(constant void *image, int3 at, $T4 stored) {
    global uchar *row = __pixel_row(image, at);
    int bytes = __ir_image_pixel_bytes(image), type = __ir_image_type(image), step = __pixel_channel_bytes(type);
    if (bytes == 16) {
        __ir_store((global $T *)(row + at.x * 16), stored);
        return;
    }
    if ((bytes == 4) & (type == CLK_$B)) {
#if $F
        if (__pixel_is_srgb(image)) {
            stored.xyz = (float3)(__pixel_to_srgb(stored.x), __pixel_to_srgb(stored.y), __pixel_to_srgb(stored.z));
        }
#endif
        int4 parts = __pixel_to_byte(stored);
        ((global int *)row)[at.x] = parts.x | parts.y << 8 | parts.z << 16 | parts.w << 24;
        return;
    }
    int offset = 0;
    do {
        global uchar *channel = row + offset + at.x * bytes;
        int bits = __pixel_encode(stored.x, type, 32 - 8 * step);
        if (step == 4) {
            *(global int *)channel = bits;
        } else if (step == 1) {
            *channel = bits;
        } else {
            *(global ushort *)channel = bits;
        }
        stored.xyz = stored.yzw;
        offset += step;
    } while (offset < bytes);
}
