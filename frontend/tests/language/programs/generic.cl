#define OVERLOAD __attribute__((overloadable))

OVERLOAD int space(int *p) { return 0; }
OVERLOAD int space(global int *p) { return 1; }
OVERLOAD int space(constant int *p) { return 2; }
OVERLOAD int untyped(void *p) { return 0; }
OVERLOAD int untyped(local void *p) { return 1; }

int where(const int *p) {
    return (to_global(p) != NULL) + 2 * (to_local(p) != NULL) + 4 * (to_private(p) != NULL);
}

struct Pair { int a; float4 b; };

void swap(struct Pair *x, __generic struct Pair *y) {
    struct Pair kept = *x;
    *x = *y;
    *y = kept;
}

constant int two = 2;

kernel void k(global int *state) {
    local int shared[4];
    local struct Pair far;
    int own[4] = {1, 2, 3, 4};
    int *p = own, *each[] = {state, shared, own};
    CHECK(HAS_TYPE(p, generic int *) && HAS_TYPE(&own[0], private int *) && HAS_TYPE(ONE ? p : state, int *));
    CHECK(HAS_TYPE(to_local((const int *)p), const local int *) && HAS_TYPE(NULL, generic void *));
    CHECK(space(p) == 0 && space(shared) == 0 && space(state) == 1 && space(&two) == 2);
    CHECK(untyped(state) == 0 && untyped(shared) == 1);
    CHECK(where(each[ONE - 1]) == 1 && where(each[ONE]) == 2 && where(each[ONE + 1]) == 4 && where(NULL) == 0);
    CHECK(get_fence(each[ONE]) == CLK_LOCAL_MEM_FENCE && get_fence(state) == CLK_GLOBAL_MEM_FENCE);
    CHECK(to_private(p++) == own && p == own + 1 && p - own == 1 && own < p && !to_global(shared));
    CHECK((local int *)each[ONE] == shared && *(private int *)p == 2);
    global int *none = NULL;
    constant int *nothing = (void *)0;
    CHECK(!none && !nothing && (int *)none == NULL);

    vstore4(vload4(0, each[ONE + 1]) * 2, 0, each[ONE]);
    CHECK(shared[0] == 2 && shared[3] == 8);
    CHECK(frexp(8.0f * ONE, each[ONE]) == 0.5f && shared[0] == 4);
    float2 whole, *out = &whole;
    CHECK(modf((float2)(1.5f, 2.25f), out).y == 0.25f && whole.x == 1 && whole.y == 2);
    half *bits = (half *)each[ONE];
    vstore_half(1.5f, 0, bits);
    CHECK(vload_half(0, bits) == 1.5f && (shared[0] & 0xffff) == 0x3e00);

    struct Pair near = {1, (float4)(2)}, *pair = ONE ? &far : (struct Pair *)&near;
    far = (struct Pair){3, (float4)(4)};
    swap(&near, pair);
    pair->b.yw = (float2)(5, 6);
    CHECK(near.a == 3 && near.b.z == 4 && far.a == 1 && SAME(far.b, (float4)(2, 5, 2, 6)));
}
