/* The count of imprecise patterns, through the handles and the paper's calls. */
#include "expect.h"

static float identity(float z) { return z; }

/* The first pattern's inputs differ by less than a step of their words; the second's do not cancel. */
int main(void) {
    const float weights[] = {1, -1}, bias = 0.5f, *const ws[] = {weights}, *const bs[] = {&bias};
    const float x[] = {1000001, 1000000, 1e6f, -1e6f};
    const int sizes[] = {2, 1};
    const sand_function functions[] = {identity};
    sand_counters counters;
    sand_board *board;
    sand_net *net;
    float y[2];
    EXPECT_OK(sand_net_mlp(1, sizes, ws, bs, functions, NULL, &net));
    EXPECT_OK(sand_board_open(NULL, &board));
    EXPECT_OK(sand_board_load(board, net));
    EXPECT_OK(SAND_Load_LUT(identity));
    EXPECT_OK(SAND_Load_MLP(1, sizes, ws, bs));
    for (int first = 0; first < 2; first++) {
        const uint64_t expected = first == 0;
        EXPECT_OK(sand_board_apply(board, 2 - first, x + 2 * first, y));
        EXPECT_OK(sand_board_counters(board, &counters));
        EXPECT_OK(SAND_Apply_Net(2 - first, x + 2 * first));
        EXPECT_READ(SAND_Read_MLP(y));
        EXPECT(counters.imprecise == expected && SAND_Imprecise() == expected);
    }
    sand_net_free(net);
    sand_board_close(board);
    return 0;
}
