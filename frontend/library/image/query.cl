// Image queries.

//@ A=accesses I=1d,1d_buffer,1d_array,planes,3d Q/F=width/width,channel_order/order,channel_data_type/type
int get_image_$Q($A image$I_t image) = __ir_image_$F;

//@ A=accesses I=planes,3d
int get_image_height($A image$I_t image) = __ir_image_height;

//@ A=accesses
int get_image_depth($A image3d_t image) = __ir_image_depth;

//@ A=accesses I=1d_array,2d_array,2d_array_depth
size_t get_image_array_size($A image$I_t image) {
    return __ir_image_layers(image);
}

//@ A=accesses I=planes
int2 get_image_dim($A image$I_t image) {
    return (int2)(__ir_image_width(image), __ir_image_height(image));
}

//@ A=accesses
int4 get_image_dim($A image3d_t image) {
    return (int4)(__ir_image_width(image), __ir_image_height(image), __ir_image_depth(image), 0);
}
