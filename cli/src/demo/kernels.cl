kernel void saxpy(global float *out, global const float *x, global const float *y, int n) {
    int i = get_global_id(0);
    if (i < n) out[i] = 3.0f * x[i] + y[i];
}

kernel void mandelbrot(global float *out, int n) {
    float2 c = (float2)(get_global_id(0), get_global_id(1)) * (3.0f / n) - (float2)(2.0f, 1.5f), z = 0;
    int steps = 0;
    for (; steps < 256 && dot(z, z) <= 4.0f; steps++) z = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;
    out[get_global_id(1) * n + get_global_id(0)] = steps;
}

kernel void matrix_product(global float *out, global const float *a, global const float *b, int n) {
    local float tile_a[16][16], tile_b[16][16];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        tile_a[y][x] = a[row * n + start + x];
        tile_b[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < 16; i++) sum += tile_a[y][i] * tile_b[i][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[row * n + column] = sum;
}

kernel void damped_wave(global float *out, global const float *x, int n) {
    int i = get_global_id(0);
    if (i < n) out[i] = exp(-x[i]) * cos(20.0f * x[i]);
}
