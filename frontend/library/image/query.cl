// Image queries.

//@ A=read_only,write_only I=1d,1d_buffer,1d_array,2d,2d_array,3d Q/F=width/width,channel_order/order,channel_data_type/type
int get_image_$Q($A image$I_t image) = __ir_image_$F;

//@ A=read_only,write_only I=2d,2d_array,3d
int get_image_height($A image$I_t image) = __ir_image_height;

//@ A=read_only,write_only
int get_image_depth($A image3d_t image) = __ir_image_depth;

//@ A=read_only,write_only I=1d_array,2d_array
size_t get_image_array_size($A image$I_t image) {
    return __ir_image_layers(image);
}

//@ A=read_only,write_only I=2d,2d_array
int2 get_image_dim($A image$I_t image) {
    return (int2)(__ir_image_width(image), __ir_image_height(image));
}

//@ A=read_only,write_only
int4 get_image_dim($A image3d_t image) {
    return (int4)(__ir_image_width(image), __ir_image_height(image), __ir_image_depth(image), 0);
}
