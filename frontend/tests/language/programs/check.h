// Each program is one work-item. `state` holds the last line that failed, how many checks ran, and a 1 that the
// compiler cannot see. Every check runs exactly once.
#define CHECK(...) (state[1]++, (__VA_ARGS__) ? 0 : (state[0] = __LINE__))
#define ONE (state[2])
#define SAME(a, b) all((a) == (b))
#define HAS_TYPE(value, type) __builtin_types_compatible_p(__typeof__(value), type)
#line 1
