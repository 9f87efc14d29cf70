// The read and write functions. Coordinates have width `N`, of which `S` is the place and `L` the layer.

//@ F/T=f/float,i/int,ui/uint C=int,float I/N/S=1d/_/_,2d/2/_,3d/4/.xyz
$T4 read_image$F(read_only image$I_t image, sampler_t sampler, $C$N at) {
    return __image_read_$T(__ir_descriptor(image), __ir_sampler_bits(sampler), at$S, 0);
}

//@ F/T=f/float,i/int,ui/uint C=int,float I/N/S/L=1d/2/x/y,2d/4/xy/z
$T4 read_image$F(read_only image$I_array_t image, sampler_t sampler, $C$N at) {
    constant void *descriptor = __ir_descriptor(image);
    return __image_read_$T(descriptor, __ir_sampler_bits(sampler), at.$S, __image_layer(descriptor, at.$L));
}

//@ F/T=f/float,i/int,ui/uint I/N/S=1d/_/_,1d_buffer/_/_,2d/2/_,3d/4/.xyz
$T4 read_image$F(read_only image$I_t image, int$N at) {
    return __image_read_$T(__ir_descriptor(image), (uint)CLK_ADDRESS_NONE, at$S, 0);
}

//@ F/T=f/float,i/int,ui/uint I/N/S/L=1d/2/x/y,2d/4/xy/z
$T4 read_image$F(read_only image$I_array_t image, int$N at) {
    constant void *descriptor = __ir_descriptor(image);
    return __image_read_$T(descriptor, (uint)CLK_ADDRESS_NONE, at.$S, __image_layer(descriptor, at.$L));
}

//@ F/T=f/float,i/int,ui/uint I/N/S=1d/_/_,1d_buffer/_/_,2d/2/_,3d/4/.xyz
void write_image$F(write_only image$I_t image, int$N at, $T4 colour) {
    __image_write(__ir_descriptor(image), at$S, 0, colour);
}

//@ F/T=f/float,i/int,ui/uint I/N/S/L=1d/2/x/y,2d/4/xy/z
void write_image$F(write_only image$I_array_t image, int$N at, $T4 colour) {
    if ((uint)at.$L < (uint)__ir_image_layers(image)) {
        __image_write(__ir_descriptor(image), at.$S, at.$L, colour);
    }
}
