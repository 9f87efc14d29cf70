// Buffers and images, against plain loops over host memory.
#include "host.h"

static unsigned seed = 1;

static size_t below(size_t limit) {
    return rand_r(&seed) % limit;
}

static unsigned char *noise(size_t bytes) {
    unsigned char *data = malloc(bytes);
    for (size_t i = 0; i < bytes; i++) data[i] = rand_r(&seed) >> 8;
    return data;
}

// Where a region lies: its origin, and the bytes along each axis.
typedef struct { size_t origin[3], strides[3]; } Layout;

static size_t offset_of(const Layout *layout, const size_t region[3], size_t element) {
    size_t offset = 0;
    for (int axis = 0; axis < 3; element /= region[axis++])
        offset += (layout->origin[axis] + element % region[axis]) * layout->strides[axis];
    return offset;
}

static size_t volume(const size_t region[3]) {
    return region[0] * region[1] * region[2];
}

static void copy_region(void *to, const Layout *in_to, const void *from, const Layout *in_from,
                        const size_t region[3]) {
    for (size_t i = 0; i < volume(region); i++)
        memcpy(to + offset_of(in_to, region, i), from + offset_of(in_from, region, i), in_to->strides[0]);
}

static void expect_contents(cl_mem buffer, const void *expected, size_t bytes) {
    void *mapped = MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, 0, bytes, NO_EVENTS);
    EQUAL(memcmp(mapped, expected, bytes), 0);
    OK(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
}

static Layout random_layout(const size_t region[3]) {
    size_t row = region[0] + below(2) * below(9);
    return (Layout){{below(9), below(3), below(3)}, {1, row, row * (region[1] + below(2))}};
}

void rectangles_move_the_right_bytes(void) {
    enum { BYTES = 3 << 20 };
    start();
    unsigned char *host = noise(BYTES), *models[2] = {noise(BYTES), noise(BYTES)}, *out = malloc(BYTES);
    cl_mem a = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, BYTES, models[0]);
    cl_mem b = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, BYTES, models[1]);
    for (int round = 0; round < 40; round++) {
        size_t region[3] = {1 + below(round % 4 ? 40 : 3000), 1 + below(60), 1 + below(8)};
        Layout h = random_layout(region), x = random_layout(region), y = random_layout(region);
        OK(clEnqueueWriteBufferRect(queue, a, CL_FALSE, x.origin, h.origin, region, x.strides[1], x.strides[2],
                                    h.strides[1], h.strides[2], host, NO_EVENTS));
        OK(clEnqueueCopyBufferRect(queue, a, b, x.origin, y.origin, region, x.strides[1], x.strides[2], y.strides[1],
                                   y.strides[2], NO_EVENTS));
        copy_region(models[0], &x, host, &h, region);
        copy_region(models[1], &y, host, &h, region);
        memcpy(out, models[0], BYTES);
        OK(clEnqueueReadBufferRect(queue, b, CL_TRUE, y.origin, x.origin, region, y.strides[1], y.strides[2],
                                   x.strides[1], x.strides[2], out, NO_EVENTS));
        EQUAL(memcmp(out, models[0], BYTES), 0);
        expect_contents(a, models[0], BYTES);
        expect_contents(b, models[1], BYTES);
    }
}

void a_copy_is_refused_exactly_when_it_overlaps(void) {
    start();
    cl_mem buffer = zeroed(4096);
    for (int round = 0; round < 3000; round++) {
        size_t region[3] = {1 + below(6), 1 + below(3), 1 + below(3)};
        Layout from = random_layout(region), to = random_layout(region);
        memcpy(to.strides, from.strides, sizeof to.strides);
        bool is_read[4096] = {0}, overlaps = false;
        for (size_t i = 0; i < volume(region); i++) is_read[offset_of(&from, region, i)] = true;
        for (size_t i = 0; i < volume(region); i++) overlaps |= is_read[offset_of(&to, region, i)];
        EQUAL(clEnqueueCopyBufferRect(queue, buffer, buffer, from.origin, to.origin, region, from.strides[1],
                                      from.strides[2], to.strides[1], to.strides[2], NO_EVENTS),
              overlaps ? CL_MEM_COPY_OVERLAP : CL_SUCCESS);
    }
}

void fills_repeat_their_pattern(void) {
    enum { BYTES = 3 << 20 };
    start();
    unsigned char *model = noise(BYTES), *pattern = noise(128);
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, BYTES, model);
    for (int round = 0; round < 16; round++) {
        size_t size = 1 << round / 2, offset = size * below(100);
        size_t bytes = size * below((round % 2 ? 900 : 2 << 20) / size);
        OK(clEnqueueFillBuffer(queue, buffer, pattern, size, offset, bytes, NO_EVENTS));
        for (size_t i = 0; i < bytes; i++) model[offset + i] = pattern[i % size];
        expect_contents(buffer, model, BYTES);
    }
}

void buffers_are_aligned_and_host_memory_is_used_in_place(void) {
    start();
    for (size_t bytes = 1; bytes < 1 << 27; bytes = bytes * 5 + 1) {
        cl_mem buffer = MAKE(clCreateBuffer, context, 0, bytes, NULL);
        char *mapped = MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, bytes, NO_EVENTS);
        EQUAL((uintptr_t)mapped % 128, 0);
        mapped[bytes - 1] = 1;
        OK(clReleaseMemObject(buffer));
    }
    char *odd = (char *)calloc(1025, 1) + 1;
    cl_mem whole = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 1024, odd);
    cl_mem part = MAKE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){256, 512}));
    OK(clReleaseMemObject(whole));
    EQUAL(QUERY(cl_mem, clGetMemObjectInfo, part, CL_MEM_ASSOCIATED_MEMOBJECT), whole);
    EQUAL(MAKE(clEnqueueMapBuffer, queue, part, CL_TRUE, CL_MAP_READ, 3, 1, NO_EVENTS), odd + 259);
    OK(clEnqueueUnmapMemObject(queue, part, odd + 259, NO_EVENTS));
    cl_kernel kernel = build("kernel void k(global int4 *a) { a[get_global_id(0)] += 0x01010101; }");
    SET(kernel, 0, part);
    OK(launch(queue, kernel, 32, NULL));
    OK(clFinish(queue));
    for (int i = 0; i < 1024; i++) EQUAL(odd[i], i >= 256 && i < 768);
}

void released_memory_is_given_to_one_buffer_only(void) {
    enum { BYTES = 4 << 20, LAST = BYTES / 4 - 1 };
    start();
    cl_mem buffers[12] = {0};
    cl_int values[COUNT(buffers)];
    for (cl_int round = 0; round < 100; round++) {
        size_t slot = below(COUNT(buffers));
        if (buffers[slot]) {
            EQUAL(read_int(buffers[slot], LAST), values[slot]);
            OK(clReleaseMemObject(buffers[slot]));
            buffers[slot] = NULL;
        } else {
            buffers[slot] = MAKE(clCreateBuffer, context, 0, BYTES, NULL);
            OK(clEnqueueFillBuffer(queue, buffers[slot], &round, 4, 4 * LAST, 4, NO_EVENTS));
            values[slot] = round;
        }
    }
}

void a_buffer_may_have_very_many_mappings(void) {
    enum { PLACES = 100000 };
    start();
    cl_mem buffer = zeroed(PLACES);
    char *first = MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, 0, 1, NO_EVENTS);
    for (int i = 1; i < 2 * PLACES; i++)
        EQUAL(MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, i / 2, 1, NO_EVENTS), first + i / 2);
    EQUAL(QUERY(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 2 * PLACES);
    for (int i = 0; i < 2 * PLACES; i++) OK(clEnqueueUnmapMemObject(queue, buffer, first + i % PLACES, NO_EVENTS));
    EQUAL(QUERY(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 0);
    EQUAL(clEnqueueUnmapMemObject(queue, buffer, first, NO_EVENTS), CL_INVALID_VALUE);
}

static void check_image(cl_mem_object_type type, const char *name, const char *place, const size_t extent[3]) {
    enum { PIXEL = 8 };
    bool is_view = type == CL_MEM_OBJECT_IMAGE1D_BUFFER, is_1d_array = type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    size_t row = (extent[0] + !is_view) * PIXEL, slice = row * (is_1d_array ? 2 : extent[1] + 1), bytes = slice * 9;
    Layout layout = {{2, extent[1] / 2, extent[2] / 2}, {PIXEL, is_1d_array ? slice : row, slice}};
    unsigned char *host = noise(bytes), *model = memcpy(malloc(bytes), host, bytes);
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT16};
    cl_image_desc shape = {type, extent[0], extent[1], extent[2], extent[is_1d_array ? 1 : 2], row, slice};
    if (is_view) {
        shape.buffer = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, bytes, host);
        shape.image_row_pitch = 0;
    }
    cl_mem image =
        MAKE(clCreateImage, context, is_view ? 0 : CL_MEM_USE_HOST_PTR, &format, &shape, is_view ? NULL : host);

    size_t region[3] = {3, extent[1] - layout.origin[1], extent[2] - layout.origin[2]};
    Layout packed = {{0}, {PIXEL, PIXEL * region[0], PIXEL * region[0] * region[1]}};
    unsigned char *pixels = noise(volume(region) * PIXEL);
    OK(clEnqueueWriteImage(queue, image, CL_FALSE, layout.origin, region, 0, 0, pixels, NO_EVENTS));
    copy_region(model, &layout, pixels, &packed, region);
    cl_mem copy = zeroed(volume(region) * PIXEL);
    OK(clEnqueueCopyImageToBuffer(queue, image, copy, layout.origin, region, 0, NO_EVENTS));
    expect_contents(copy, pixels, volume(region) * PIXEL);

    char source[512];
    sprintf(source,
            "kernel void k(read_only %s image, global ushort4 *out, int4 p) {"
            "    *out = convert_ushort4(read_imageui(image, %s));"
            "}",
            name, place);
    cl_kernel kernel = build(source);
    SET(kernel, 0, image);
    SET(kernel, 1, copy);
    SET(kernel, 2, ((cl_int4){{4, extent[1] - 1, extent[2] - 1}}));
    OK(launch(queue, kernel, 1, NULL));
    expect_contents(copy, pixels + (volume(region) - 1) * PIXEL, PIXEL);

    region[0] = 1;
    OK(clEnqueueFillImage(queue, image, (cl_uint[]){1, 2, 70000, 4}, layout.origin, region, NO_EVENTS));
    copy_region(model, &layout, (cl_ushort[]){1, 2, 65535, 4}, &(Layout){0}, region);
    size_t pitches[2];
    void *mapped = MAKE(clEnqueueMapImage, queue, image, CL_TRUE, CL_MAP_READ, layout.origin, region, &pitches[0],
                        &pitches[1], NO_EVENTS);
    EQUAL(mapped, host + offset_of(&layout, region, 0));
    EXPECT(pitches[0] == row && pitches[1] == (is_1d_array || extent[2] > 1 ? slice : 0));
    EQUAL(memcmp(host, model, bytes), 0);
    EQUAL(clEnqueueReadImage(queue, image, CL_TRUE, TRIPLE(0, 0, 1), extent, 0, 0, model, NO_EVENTS), CL_INVALID_VALUE);
}

void images_of_every_kind_keep_their_layout(void) {
    start();
    check_image(CL_MEM_OBJECT_IMAGE1D, "image1d_t", "p.x", TRIPLE(7, 1, 1));
    check_image(CL_MEM_OBJECT_IMAGE1D_BUFFER, "image1d_buffer_t", "p.x", TRIPLE(7, 1, 1));
    check_image(CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", "p.xy", TRIPLE(7, 5, 1));
    check_image(CL_MEM_OBJECT_IMAGE2D, "image2d_t", "p.xy", TRIPLE(7, 5, 1));
    check_image(CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", "p", TRIPLE(7, 5, 3));
    check_image(CL_MEM_OBJECT_IMAGE3D, "image3d_t", "p", TRIPLE(7, 5, 3));
}

void fill_colours_are_converted_as_specified(void) {
    typedef union { float f[4]; cl_int i[4]; } Colour;
    static const struct { cl_image_format format; Colour colour; cl_uint pixel; } cases[] = {
        {{CL_RGBA, CL_UNORM_INT8}, {.f = {-1, 0.5f, 2, __builtin_nanf("")}}, 0x00ff8000},
        {{CL_BGRA, CL_UNORM_INT8}, {.f = {1, 0, 0.2f, 0}}, 0x00ff0033},
        {{CL_ARGB, CL_SIGNED_INT8}, {.i = {-999, 999, -2, 3}}, 0xfe7f8003},
        {{CL_RG, CL_SNORM_INT16}, {.f = {-1, 0.5f}}, 0x40008001},
        {{CL_RA, CL_HALF_FLOAT}, {.f = {1, 0, 0, -65504}}, 0xfbff3c00},
        {{CL_A, CL_FLOAT}, {.f = {0, 0, 0, 1}}, 0x3f800000},
    };
    start();
    for (int i = 0; i < COUNT(cases); i++) {
        cl_mem image = MAKE(clCreateImage2D, context, 0, &cases[i].format, 1, 1, 0, NULL);
        cl_uint pixel;
        OK(clEnqueueFillImage(queue, image, &cases[i].colour, TRIPLE(0, 0, 0), TRIPLE(1, 1, 1), NO_EVENTS));
        OK(clEnqueueReadImage(queue, image, CL_TRUE, TRIPLE(0, 0, 0), TRIPLE(1, 1, 1), 0, 0, &pixel, NO_EVENTS));
        EQUAL(pixel, cases[i].pixel);
    }
}

void samplers_reach_kernels(void) {
    start();
    cl_image_format format = {CL_R, CL_FLOAT};
    cl_mem image = MAKE(clCreateImage2D, context, CL_MEM_COPY_HOST_PTR, &format, 2, 1, 0, ((float[]){8, 24}));
    cl_mem out = zeroed(4);
    cl_kernel kernel = build("kernel void k(image2d_t image, global int *out, sampler_t sampler) {"
                             "    *out = read_imagef(image, sampler, (float2)(1.375f, 0.5f)).x;"
                             "}");
    static const cl_uint cases[][4] = {
        {CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, 24},
        {CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, 22},
        {CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, 0},
        {CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR, 12},
        {CL_TRUE, CL_ADDRESS_MIRRORED_REPEAT, CL_FILTER_LINEAR, 20},
    };
    SET(kernel, 0, image);
    SET(kernel, 1, out);
    for (int i = 0; i < COUNT(cases); i++) {
        SET(kernel, 2, MAKE(clCreateSampler, context, cases[i][0], cases[i][1], cases[i][2]));
        OK(launch(queue, kernel, 1, NULL));
        EQUAL(read_int(out, 0), cases[i][3]);
    }
}
