typedef struct { int x, y; } Point;
typedef struct { Point points[2]; char name[4]; float2 v; } Thing;
typedef union { char c; int i; Point p; } Either;

constant int count = 3, squares[] = {0, 1, [3] = 9, 16, [2] = 4};
constant Thing things[] = {1, 2, 3, 4, "ab", (float2)(5, 6), {.name = {"xyz"}, .points[1].x = 7, 8}};
constant Either either[] = {{1}, {.p.y = 2}, {.i = -1, .c = 3}};
constant int *constant cursor = &squares[1] + 2;
constant char *constant words[] = {"zero", "one", things[1].name, 0};
constant struct { constant Point *point; long distance; } link = {&things[0].points[1], &squares[4] - squares};
extern constant float later[];
constant double folded = (1 ? 7 / 2 : 1 / 0) + (float)1 / 4 + sizeof(Point) + (3 > 2) + count + (uchar)0x101;
constant Point literal = (Point){8, 9};
constant float later[2] = {-INFINITY, 2};
constant bool flags[] = {0, 2, 0.5f, squares, &squares[1] < squares, (1, 0)};
constant short ranges[2][4] = {[0 ... 1] = {[1 ... 2] = 5, 6}, [1][2] = 7};

#define EIGHT(n) n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7
#define FORTY EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24), EIGHT(32)

int third(const int *values) { return values[2]; }

kernel void k(global int *state) {
    int one = ONE, zero = one - 1;
    CHECK(sizeof squares == 20 && squares[one + 1] == 4 && squares[one + 3] == 16 && cursor[one] == 16);
    CHECK(sizeof things == 2 * sizeof(Thing) && things[zero].points[1].y == 4 && things[zero].name[1] == 'b' && things[zero].v.y == 6);
    CHECK(things[one].points[0].x == 0 && things[one].points[1].y == 8 && things[one].name[2] == 'z' && things[one].v.x == 0);
    CHECK(either[zero].c == 1 && either[one].p.y == 2 && either[one].p.x == 0 && either[one + 1].c == 3);
    CHECK(words[one][2] == 'e' && words[one + 1][0] == 'x' && !words[one + 2] && link.point[zero].x == 3 && link.distance == 4);
    CHECK(folded == 16.25 && literal.y == 9 && later[zero] < -FLT_MAX && later[one] == 2 && flags[one] + flags[one + 1] == 2);
    CHECK(flags[one + 2] && !flags[one + 3] && !flags[one + 4]);
    CHECK(ranges[zero][0] == 0 && ranges[zero][2] == 5 && ranges[one][1] == 5 && ranges[one][2] == 7 && ranges[one][3] == 6);

    Point p = {.y = one};
    Thing thing = {p, 3, .name = "abcd"};
    CHECK(thing.points[0].y == 1 && thing.points[1].x == 3 && thing.points[1].y == 0 && thing.name[3] == 'd' && thing.v.y == 0);
    Thing again = {.points = {{1, 2}, {3, 4}}, .points[0] = {5}, .points[1].x = 6};
    CHECK(again.points[0].x == 5 && again.points[0].y == 0 && again.points[1].x == 6 && again.points[1].y == 4);
    int grid[][3] = {{one}, 2, 3, 4, 5}, scalar = {one}, empty[2] = {};
    CHECK(sizeof grid == 36 && grid[0][2] == 0 && grid[1][2] == 4 && grid[2][0] == 5 && grid[2][1] == 0 && scalar == 1 && !empty[one]);
    char text[] = "hi", padded[5] = "hi";
    CHECK(sizeof text == 3 && text[one] == 'i' && text[2] == 0 && padded[4] == 0);
    int2 splats[3] = {one, 2};
    CHECK(SAME(splats[0], (int2)(1)) && SAME(splats[1], (int2)(2)) && SAME(splats[2], (int2)(0)));

    int total = 0;
    for (int round = 0; round < 2; round++) {
        int fresh[4] = {1}, table[40] = {FORTY};
        total += fresh[3]++ + table[39 * one]++ + ((int[]){1, 2})[one]++;
    }
    CHECK(total == 82);
    const int table[] = {FORTY}, few[] = {4, 5, 6}, mixed[] = {1, 2, one + 2};
    CHECK(table[one + 30] == 31 && third(table) == 2 && few[one] == 5 && third(few) == 6 && mixed[2] == 3 && third((int[]){1, 2, 9}) == 9);
    const int length = count + 1;
    const int4 lanes = (int4)(1, 2, 3, 4);
    constant int inner[] = {7, 8};
    int sized[length];
    CHECK(sizeof sized == 16 && *&length == 4 && lanes.z == 3 && lanes[one] == 2 && inner[one] == 8);
}
