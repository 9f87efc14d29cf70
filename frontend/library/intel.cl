// Intel's sub-group functions.

//@ F=broadcast,shuffle,shuffle_xor T=numbers N=widths
$T$N intel_sub_group_$F($T$N x, uint lane) {
    return sub_group_$F(x, lane);
}

//@ K=reduce,scan_inclusive,scan_exclusive F=add,min,max T=char,uchar,short,ushort
$T intel_sub_group_$K_$F($T x) {
    return sub_group_$K_$F(x);
}

// The lanes of `second` follow those of `first`.
//@ T=numbers N=widths
$T$N __shuffle_pair($T$N first, $T$N second, uint lane) {
    first = sub_group_shuffle(first, lane);
    second = sub_group_shuffle(second, lane);
    return lane < get_max_sub_group_size() ? first : second;
}

//@ T=numbers N=widths
$T$N intel_sub_group_shuffle_down($T$N current, $T$N next, uint by) {
    return __shuffle_pair(current, next, get_sub_group_local_id() + by);
}

//@ T=numbers N=widths
$T$N intel_sub_group_shuffle_up($T$N previous, $T$N current, uint by) {
    return __shuffle_pair(previous, current, get_max_sub_group_size() + get_sub_group_local_id() - by);
}

// A block has a row for each component, and a column for each lane.

//@ F/T=blocks N=_,2,4,8,16 C=N.lanes S=global,local
$T$N intel_sub_group_block_read$F$N(const $S $T *block) {
    $T$N x;
    for (uint row = 0; row < $C; row++) {
        ((private $T *)&x)[row] = block[row * get_max_sub_group_size() + get_sub_group_local_id()];
    }
    return x;
}

//@ F/T=blocks N=_,2,4,8,16 C=N.lanes S=global,local
void intel_sub_group_block_write$F$N($S $T *block, $T$N x) {
    for (uint row = 0; row < $C; row++) {
        block[row * get_max_sub_group_size() + get_sub_group_local_id()] = ((private $T *)&x)[row];
    }
}

// A byte outside the image is that byte of the nearest pixel.
//@
global uchar *__block_byte(constant void *image, int column, int row) {
    int pixel = __ir_image_pixel_bytes(image), last = (__ir_image_width(image) - 1) * pixel;
    column = clamp(column & -pixel, 0, last) + (column & pixel - 1);
    return __ir_image_data(image) + clamp(row, 0, __ir_image_height(image) - 1) * __ir_image_row_pitch(image) + column;
}

//@
int __block_is_inside(constant void *image, int column, int row, int bytes) {
    int row_bytes = __ir_image_width(image) * __ir_image_pixel_bytes(image);
    return (column >= 0) & (column <= row_bytes - bytes) & ((uint)row < (uint)__ir_image_height(image));
}

//@ F/T=blocks N=_,2,4,8,16 C=N.lanes A=read_only,read_write
$T$N intel_sub_group_block_read$F$N($A image2d_t image, int2 at) {
    constant void *descriptor = __ir_descriptor(image);
    int column = at.x + get_sub_group_local_id() * sizeof($T);
    $T$N x;
    for (int row = 0; row < $C; row++) {
        $T word = 0;
        if (__block_is_inside(descriptor, column, at.y + row, sizeof word)) {
            word = __ir_load((global $T *)(__ir_image_data(image) + (at.y + row) * __ir_image_row_pitch(image) + column));
        } else {
            for (int byte = sizeof word - 1; byte >= 0; byte--) {
                word = word << 4 << 4 | *__block_byte(descriptor, column + byte, at.y + row);
            }
        }
        ((private $T *)&x)[row] = word;
    }
    return x;
}

//@ F/T=blocks N=_,2,4,8,16 C=N.lanes A=write_only,read_write
void intel_sub_group_block_write$F$N($A image2d_t image, int2 at, $T$N x) {
    constant void *descriptor = __ir_descriptor(image);
    int column = at.x + get_sub_group_local_id() * sizeof($T);
    for (int row = 0; row < $C; row++) {
        $T word = ((private $T *)&x)[row];
        if (__block_is_inside(descriptor, column, at.y + row, sizeof word)) {
            __ir_store((global $T *)(__ir_image_data(image) + (at.y + row) * __ir_image_row_pitch(image) + column), word);
        } else {
            for (int byte = 0; byte < sizeof word; byte++) {
                if (__block_is_inside(descriptor, column + byte, at.y + row, 1)) {
                    *__block_byte(descriptor, column + byte, at.y + row) = word >> 8 * byte;
                }
            }
        }
    }
}
