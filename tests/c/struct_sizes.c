/* Programs that were compiled against an earlier or a later header, whose structs have other sizes. */
#include "expect.h"

/* A name in parentheses is the exported function, which a program built for version 0.1.0 calls. */
static void test_earlier_header(void) {
    uint32_t options[] = {SAND_ENGINE_FAST, 2, 0, 0, 0, 0, 0, UINT32_MAX, UINT32_MAX, UINT32_MAX};
    uint64_t counters[] = {7, 7, 7, 7, 7};
    sand_board *board;
    EXPECT_OK((sand_board_open)((void *)options, &board));
    EXPECT_OK((sand_board_counters)(board, (void *)counters));
    EXPECT(counters[3] == 0 && counters[4] == 7);
    EXPECT_ERROR(sand_board_counters_sized(8, board, (void *)counters), SAND_ERROR_ARGUMENT, "at least 32");
    sand_board_close(board);
}

static void test_later_header(void) {
    static struct {
        sand_options known;
        uint32_t added;
    } options;
    struct {
        sand_counters known;
        uint64_t added;
    } counters;
    sand_board *board;
    memset(&counters, 7, sizeof counters);
    EXPECT_OK(sand_board_open_sized(sizeof options, &options.known, &board));
    EXPECT_OK(sand_board_counters_sized(sizeof counters, board, &counters.known));
    EXPECT(counters.known.imprecise == 0 && counters.added == 0);
    sand_board_close(board);
    options.added = 1;
    EXPECT_ERROR(sand_board_open_sized(sizeof options, &options.known, &board), SAND_ERROR_ARGUMENT, "later version");
}

static void test_current_header(void) {
    sand_counters counters;
    sand_board *board;
    memset(&counters, 7, sizeof counters);
    EXPECT_OK(sand_board_open(&(sand_options){.engine = SAND_ENGINE_CYCLE, .chips = 1}, &board));
    EXPECT_OK(sand_board_counters(board, &counters));
    EXPECT(counters.imprecise == 0);
    sand_board_close(board);
}

int main(void) {
    test_earlier_header();
    test_later_header();
    test_current_header();
    return 0;
}
