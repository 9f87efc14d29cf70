// The read and write functions. Coordinates have width `N`, of which `S` is the place and `L` the layer.
// A colour has the type `R`, and is four of `T` in between. A depth is its first component.

//@ F/T/R=colours C=int,float I/N/S=1d/_/_,2d/2/_,3d/4/.xyz
$R4 read_image$F(read_only image$I_t image, sampler_t sampler, $C$N at) {
    return __ir_to_$R(__image_read_$T(__ir_descriptor(image), __ir_sampler_bits(sampler), at$S, 0));
}

//@ F/T/R=colours C=int,float I/N/S/L=1d/2/x/y,2d/4/xy/z
$R4 read_image$F(read_only image$I_array_t image, sampler_t sampler, $C$N at) {
    constant void *descriptor = __ir_descriptor(image);
    return __ir_to_$R(__image_read_$T(descriptor, __ir_sampler_bits(sampler), at.$S, __image_layer(descriptor, at.$L)));
}

//@ F/T/R=colours I/N/S=1d/_/_,1d_buffer/_/_,2d/2/_,3d/4/.xyz A=read_only,read_write
$R4 read_image$F($A image$I_t image, int$N at) {
    return __ir_to_$R(__image_read_$T(__ir_descriptor(image), (uint)CLK_ADDRESS_NONE, at$S, 0));
}

//@ F/T/R=colours I/N/S/L=1d/2/x/y,2d/4/xy/z A=read_only,read_write
$R4 read_image$F($A image$I_array_t image, int$N at) {
    constant void *descriptor = __ir_descriptor(image);
    return __ir_to_$R(__image_read_$T(descriptor, (uint)CLK_ADDRESS_NONE, at.$S, __image_layer(descriptor, at.$L)));
}

//@ F/T/R=colours I/N/S=1d/_/_,1d_buffer/_/_,2d/2/_,3d/4/.xyz A=write_only,read_write
void write_image$F($A image$I_t image, int$N at, $R4 colour) {
    __image_write(__ir_descriptor(image), at$S, 0, __ir_to_$T(colour));
}

//@ F/T/R=colours I/N/S/L=1d/2/x/y,2d/4/xy/z A=write_only,read_write
void write_image$F($A image$I_array_t image, int$N at, $R4 colour) {
    if ((uint)at.$L < (uint)__ir_image_layers(image)) {
        __image_write(__ir_descriptor(image), at.$S, at.$L, __ir_to_$T(colour));
    }
}

//@ C=int,float I/N/L=2d/2/0,2d_array/4/at.z
float read_imagef(read_only image$I_depth_t image, sampler_t sampler, $C$N at) {
    int layer = $N > 2 ? __image_layer(__ir_descriptor(image), $L) : 0;
    return __image_read_float(__ir_descriptor(image), __ir_sampler_bits(sampler), at.xy, layer).x;
}

//@ I/N/L=2d/2/0,2d_array/4/at.z A=read_only,read_write
float read_imagef($A image$I_depth_t image, int$N at) {
    int layer = $N > 2 ? __image_layer(__ir_descriptor(image), $L) : 0;
    return __image_read_float(__ir_descriptor(image), (uint)CLK_ADDRESS_NONE, at.xy, layer).x;
}

//@ I/N/L=2d/2/0,2d_array/4/at.z A=write_only,read_write
void write_imagef($A image$I_depth_t image, int$N at, float depth) {
    if ((uint)$L < (uint)__ir_image_layers(image)) {
        __image_write(__ir_descriptor(image), at.xy, $L, (float4)depth);
    }
}
