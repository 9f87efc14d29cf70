// Addressing and filtering, in `N` dimensions. Every place is clamped into the image before it is read.

//@ N=_,2,3 D=N.lanes
int3 __image_place(int$N at, int layer) {
#if $D == 1
    return (int3)(at, 0, layer);
#elif $D == 2
    return (int3)(at, layer);
#else
    return at;
#endif
}

//@ N/S=_/x,2/xy,3/xyz
int$N __image_size$N(constant void *image) {
    return ((int3)(__ir_image_width(image), __ir_image_height(image), __ir_image_depth(image))).$S;
}

//@
int __image_layer(constant void *image, int layer) {
    return clamp(layer, 0, __ir_image_layers(image) - 1);
}

//@
int __image_layer(constant void *image, float layer) {
    return __ir_to_int(__ir_rint(clamp(layer, 0.0f, (float)(__ir_image_layers(image) - 1))));
}

//@
uint __image_addressing(uint sampler) {
    return sampler & (CLK_ADDRESS_CLAMP_TO_EDGE | CLK_ADDRESS_CLAMP | CLK_ADDRESS_REPEAT | CLK_ADDRESS_MIRRORED_REPEAT);
}

// The position in pixels, small enough to convert to an `int`.
//@ N=_,2,3
float$N __image_position(float$N at, int$N size, uint sampler) {
    if (sampler & CLK_NORMALIZED_COORDS_TRUE) {
        if (__image_addressing(sampler) == CLK_ADDRESS_REPEAT) {
            at -= __ir_floor(at);
        } else if (__image_addressing(sampler) == CLK_ADDRESS_MIRRORED_REPEAT) {
            at = __ir_abs(at - 2 * __ir_rint(at * 0.5f));
        }
        at = __ir_mul(at, __ir_to_float(size));
    }
    return __ir_min(at, 0x1p30f);
}

//@ T=int,uint,float N=_,2,3
$T4 __image_read_$T(constant void *image, uint sampler, int$N at, int layer) {
    int$N inside = clamp(at, (int$N)0, __image_size$N(image) - 1);
    $T4 stored = __pixel_read_$T(image, __image_place(inside, layer));
    if (__image_addressing(sampler) == CLK_ADDRESS_CLAMP) {
        int3 moved = __image_place(inside ^ at, 0);
        stored = __ir_select(moved.x | moved.y | moved.z, ($T)0, stored);
    }
    return __pixel_to_colour(image, stored);
}

// Integer images are never filtered.
//@ T/F=int/0,uint/0,float/1 N=_,2,3
$T4 __image_read_$T(constant void *image, uint sampler, float$N at, int layer) {
    int$N size = __image_size$N(image);
    at = __image_position(at, size, sampler);
#if $F
    if (sampler & CLK_FILTER_LINEAR) {
        return __image_filter(image, sampler, __ir_sub(at, 0.5f), layer);
    }
#endif
    int$N nearest = __ir_to_int(__ir_floor(at));
    if (__image_addressing(sampler) == CLK_ADDRESS_REPEAT) {
        nearest = __ir_select(nearest < size, nearest, 0);
    }
    return __image_read_$T(image, sampler, nearest, layer);
}

// The corners are a loop so that the formats' code is inlined once.
//@ N/S/P=_/x/weights,2/xy/weights.x*weights.y,3/xyz/weights.x*weights.y*weights.z D=N.lanes
float4 __image_filter(constant void *image, uint sampler, float$N at, int layer) {
    int$N size = __image_size$N(image);
    float$N whole = __ir_floor(at), second_weight = at - whole, first_weight = 1 - second_weight;
    int$N first = __ir_to_int(whole), second = first + 1;
    if (__image_addressing(sampler) == CLK_ADDRESS_CLAMP) {
        first_weight = __ir_select(as_uint$N(first) < as_uint$N(size), first_weight, 0.0f);
        second_weight = __ir_select(as_uint$N(second) < as_uint$N(size), second_weight, 0.0f);
    } else if (__image_addressing(sampler) == CLK_ADDRESS_REPEAT) {
        first = __ir_select(first < 0, size - 1, first);
        second = __ir_select(second < size, second, 0);
    }
    first = clamp(first, (int$N)0, size - 1);
    second = clamp(second, (int$N)0, size - 1);

    float4 sum = -0.0f;
    for (int corner = 0; corner < 1 << $D; corner++) {
        int$N is_second = corner & ((int3)(1, 2, 4)).$S;
        float$N weights = __ir_select(is_second, second_weight, first_weight);
        float4 pixel = __pixel_read_float(image, __image_place(__ir_select(is_second, second, first), layer));
        sum = __ir_mad(pixel, $P, sum);
    }
    return __pixel_to_colour(image, sum);
}

// A write outside the image is dropped.
//@ T=int,uint,float N=_,2,3
void __image_write(constant void *image, int$N at, int layer, $T4 colour) {
    int3 outside = __image_place(as_uint$N(at) >= as_uint$N(__image_size$N(image)), 0);
    if (!(outside.x | outside.y | outside.z)) {
        __pixel_write(image, __image_place(at, layer), __pixel_from_colour(image, colour));
    }
}
