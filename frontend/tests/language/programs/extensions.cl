__asm__("# nothing\n /* at all */");

int weigh(a, b, c) char b; float a; { return a * 10 + b + c; }
int narrowed(int);
int narrowed(x) uchar x; { return x; }
global int *second(p) global int *p; { return p + 1; }
untyped(int x) { return x + 1; }
int corner(private int (*rows)[]);
int corner(private int (*rows)[4]) { return sizeof *rows + (*rows)[2]; }

static int original(int x) { return 3 * x; }
int other_name(int) __attribute__((alias("original")));
int labelled(int) __asm__("original");
static int weak_name(int) __attribute__((weakref("original")));
constant int first = 8;
extern constant int same __attribute__((alias("first")));

typedef unsigned Byte __attribute__((mode(QI)));
typedef int Word __attribute__((__mode__(__word__))), Four __attribute__((mode(V4HI)));
typedef float Double __attribute__((mode(DF)));
typedef int Ints __attribute__((vector_size(8)));
typedef float Floats __attribute__((vector_size(8)));
typedef short Many __attribute__((ext_vector_type(128)));

typedef union { private int *whole; private float *real; } Either __attribute__((transparent_union));
int bits_at(Either pointer) { return *pointer.whole; }
union Bits { int whole; float real; };

enum Small : uchar;
enum Small : uchar { LITTLE = 200 };
struct Unended { char a, __attribute__((aligned(8))) b; int typeof };
constant struct Flexible { int count; short items[]; } flexible = {3, {4, 5, 6}};
constant struct Named { int id; char name[]; } named = {1, "abc"};
constant int folded[] = {((void)0, 4), &first != 0};
constant long moved = (long)&first + 4;

int (__attribute__((noinline)) through)(private int *_Nonnull p) { return *p; }

#define FIND(x) ({ __label__ found; int i = 0; for (;; i++) if (i * i >= (x)) goto found; found: i; })
#define LARGER(a, b) ({ __auto_type x = (a); __auto_type y = (b); x > y ? x : y; })

kernel void k(global int *state) {
    CHECK(weigh(1.5f, 256 + ONE, 100) == 116 && narrowed(257) == 1 && second(state) == state + 1 && untyped(1) == 2);
    CHECK(other_name(ONE) == 3 && labelled(2) == 6 && weak_name(3) == 9 && same == 8 && &same == &first);
    CHECK((Byte)-ONE == 255 && sizeof(Word) == 8 && (Word)-1 < 0 && sizeof(Four) == 8 && sizeof(Double) == 8);
    CHECK(((Ints)(Floats){1, 2})[1] == 0x40000000 && ((Ints)0x500000000)[1] == 5);
    Many many = (short)ONE;
    many[100 * ONE] = 7;
    many += many;
    CHECK(many[100] == 14 && many.hi.even[18] == 14 && many[127] == 2 && sizeof many.lo == 128);

    float real = ONE;
    int whole = 5;
    CHECK(bits_at(&real) == 0x3f800000 && bits_at(&whole) == 5 && ((union Bits)real).whole == 0x3f800000);
    CHECK(sizeof(enum Small) == 1 && sizeof LITTLE == 1 && sizeof(struct Unended) == 16 && through(&whole) == 5);
    CHECK(flexible.items[ONE + 1] == 6 && sizeof flexible == 4 && named.name[ONE + 1] == 'c' && !named.name[ONE + 2]);
    CHECK(folded[0] == 4 && folded[1] == 1 && moved - 4 == (long)&first && FIND(10) + FIND(ONE) == 5);

    const __auto_type *pointer = &whole;
    CHECK(LARGER(whole++, 2.5) == 5 && *pointer == 6 && sizeof LARGER(1, 1L) == 8);
    int old[4] = {[2] 9}, range[3] = {[0 ... 2] = whole++};
    struct Unended fields = {typeof: 4};
    CHECK(corner(&old) == 25 && fields.typeof == 4 && range[0] == 6 && range[2] == 6 && whole == 7);

    int wide[] = L"é" "\x1234", \u00e9t\U000000e9 = 3;
    CHECK(sizeof wide == 12 && wide[0] == 0xe9 && wide[1] == 0x1234 && L"ab"[ONE] == 'b' && L'\777' == 511 && été == 3);
    _Float16 small = 1.5f16 * ONE;
    CHECK(sizeof small == 2 && small == 1.5f && _Generic(1, int: 2, const int: 1) == 2);

    int copy, aligned __attribute__((aligned(64))) = 0;
    __asm__ volatile("" : "+r"(whole), [out] "=r"(copy) : "r"(aligned++), "[out]"(whole + 1) : "memory");
    __attribute__((opencl_local)) int shared;
    __attribute__((nomerge)) shared = untyped(ONE);
    CHECK(whole == 7 && copy == 8 && aligned == 1 && __alignof__(aligned) == 64 && HAS_TYPE(&shared, local int *));
}
