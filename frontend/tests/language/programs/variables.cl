int counter;
extern int late;
int repeated, repeated = 5, repeated;
static global short table[4] = {1, 2};
const int length = 3;
float sized[length];
global short *into = &table[1];
global int *constant fixed = &repeated;
constant char *name = "name";
int *literal = (int[]){7, 8};
struct Node { struct Node *next; char3 tag; } ring = {&ring, (char3)(1, 2, 3)};
int aligned __attribute__((aligned(256)));

int next(void) {
    static int calls = 10, *self = &calls;
    return ++*self;
}

kernel void k(global int *state) {
    CHECK(HAS_TYPE(&counter, global int *) && to_global(literal) && sizeof sized == 12 && !((size_t)&aligned & 255));
    CHECK(counter == 0 && late == 9 && repeated == 5 && table[ONE] == 2 && table[3] == 0 && name[ONE] == 'a');
    CHECK(next() == 11 && next() == 12);
    *into = 20, *fixed = 50, literal[0] += ONE, counter++;
    const int copy = repeated, first = literal[0];
    CHECK(table[1] == 20 && copy == 50 && first == 8 && literal[1] == 8 && counter == 1);
    const global short *const places[] = {table, table + 1};
    CHECK(*places[ONE] == 20 && ring.next->next == &ring && ring.next->tag.z == 3);
}

int late = 9;
