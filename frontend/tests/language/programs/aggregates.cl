typedef struct { int x, y; } Point;
typedef struct Shape { char kind; Point corners[2]; double area; bool filled; } Shape;
struct __attribute__((packed)) Packed { char c; int i; short s; };
struct PackedMember { char c; int i __attribute__((packed)); short s; };
typedef struct { char c; } __attribute__((aligned(16))) Aligned;
struct AlignedMember { char c; int i __attribute__((aligned(32))); };
#pragma pack(push, 2)
struct Pragma { char c; long l; };
#pragma pack(pop)
struct Anonymous { int a; union { float f; struct { ushort low, high; }; }; int b; };
struct Flexible { int count; short items[]; };
struct List { struct List *next; int value; };

enum Colour { RED, GREEN = 5, BLUE, BLACK = BLUE * 2, };
enum Signed { MINUS = -1 };
enum Top { TOP = 0x80000000 };
enum Wide { NARROW = 1, WIDE = 0x100000000, WIDER };
enum __attribute__((packed)) Small { SMALL = 200 };

constant Point origin = {3, 4};

Point swapped(Point p) { int x = p.x; p.x = p.y; p.y = x; return p; }
Point chosen(int first, Point a, Point b) { return first ? a : b; }
int spoils(Point copy, Point *original) { original->x = 99; return copy.x; }
Shape shape(int x) { return (Shape){'s', {{x, 2}, {3, 4}}, 0.5, 7}; }
int sum(const int rows[][2], int count) { return rows[count - 1][0] + (*rows)[1]; }

kernel void k(global int *state) {
    int one = ONE;
    CHECK(sizeof(Shape) == 40 && __builtin_offsetof(Shape, corners[1].y) == 16 && (size_t)&((Shape *)0)->area == 24);
    CHECK(sizeof(struct Packed) == 7 && sizeof(struct PackedMember) == 8 && sizeof(struct Pragma) == 10);
    CHECK(sizeof(Aligned) == 16 && sizeof(struct AlignedMember) == 64 && sizeof(struct Flexible) == 4);
    CHECK(sizeof(union { char c[5]; int i; }) == 8 && sizeof(int[2][3]) == 24 && sizeof(int(*)[3]) == 8 && sizeof(int *[3]) == 24);
    CHECK(BLUE == 6 && BLACK == 12 && HAS_TYPE(RED, int) && (enum Colour)-one > 0 && (enum Signed)-one < 0);
    CHECK(TOP > 0 && sizeof(enum Top) == 4 && WIDER == 0x100000001 && sizeof(enum Wide) == 8 && sizeof(enum Small) == 1);

    Point p = {one, 2}, q = swapped(p), r;
    CHECK(p.x == 1 && q.x == 2 && q.y == 1 && swapped(origin).x == 4 && chosen(!one, p, q).x == 2);
    r = p = swapped(p);
    CHECK(r.x == 2 && p.y == 1 && spoils(p, &p) == 2 && p.x == 99);
    p = (Point){p.y, p.x};
    CHECK(p.x == 1 && p.y == 99 && (one ? origin : p).y == 4 && (one, q).y == 1 && (r = origin).x == 3);
    CHECK(shape(one).corners[0].x == 1 && shape(one).corners[one].y == 4 && shape(0).filled == 1);
    local Shape shared;
    shared = shape(8);
    shared.corners[one] = swapped(shared.corners[0]);
    CHECK(shared.corners[1].y == 8 && shared.area == 0.5);

    struct Packed packed = {1, 0x05040302 * one, 6};
    CHECK(((uchar *)&packed)[4] == 5 && packed.s == 6);
    struct Anonymous anonymous = {.f = 1.0f * one, 7};
    CHECK(anonymous.high == 0x3f80 && anonymous.low == 0 && anonymous.b == 7 && anonymous.a == 0);
    struct List last = {0, 2}, first = {&last, 1};
    CHECK(first.next->value == 2 && !first.next->next && first.next != NULL);

    int grid[3][2] = {{1, 2}, {3, 4}, {5, 6}}, (*row)[2] = grid + one, *cell = &grid[2][1];
    CHECK(sum(grid, 3) == 7 && row[1][0] == 5 && (-1)[cell] == 5 && *(cell - 2u * one) == 4 && cell[(char)-one] == 5);
    CHECK(cell - *grid == 5 && grid - row == -1 && cell > *row && *cell-- == 6 && *--cell == 4 && *(cell += 2) == 6);
    struct { char c[3]; } odd[4];
    CHECK(&odd[one] - &odd[3] == -2 && (char *)((void *)odd + 2) == &odd[0].c[2] && *(int *)(ulong)cell == 6);
    int aligned __attribute__((aligned(256))) = 0;
    CHECK((size_t)&aligned % 256 == 0);
}
