/* The handle API: functions for each layer, raw words, model files, stepping, save and restore. */
#include "expect.h"
#include "sand_regs.h"

static float relu(float z) { return z > 0 ? z : 0; }
static float identity(float z) { return z; }

static const int sizes[] = {2, 2, 1};
static const float ws_h[] = {1, -1, 0.5f, 2}, bs_h[] = {0, -1}, ws_o[] = {1, -0.25f}, bs_o[] = {0.25f};
static const float *const ws[] = {ws_h, ws_o}, *const bs[] = {bs_h, bs_o}, x[] = {2, 1};
static const sand_function fs[] = {relu, tanhf};

static sand_board *open_loaded_board(sand_net *net, int engine, uint32_t chips) {
    sand_options options = {0};
    sand_board *board;
    options.engine = engine;
    options.chips = chips;
    EXPECT_OK(sand_board_open(&options, &board));
    EXPECT_OK(sand_board_load(board, net));
    sand_net_free(net);
    return board;
}

static void each_layer_has_its_function_in_each_precision(void) {
    const char *const precisions[] = {NULL, "full", "Q4.12"};
    for (int p = 0; p < 3; p++) {
        sand_net *net;
        sand_counters counters;
        float y;
        EXPECT_OK(sand_net_mlp(2, sizes, ws, bs, fs, precisions[p], &net));
        EXPECT(sand_net_inputs(net) == 2 && sand_net_outputs(net) == 1 && !sand_net_label(net, 0));
        sand_board *board = open_loaded_board(net, 0, 1);
        EXPECT_OK(sand_board_apply(board, 1, x, &y));
        EXPECT_NEAR(y, tanh(0.75));
        EXPECT_OK(sand_board_counters(board, &counters));
        /* Two layers of two inputs, for one group of four patterns. */
        EXPECT(counters.busy_cycles == 16 && counters.cycles > 16 && counters.saturations == 0);
        sand_board_close(board);
    }
}

static void raw_words_are_truncated_and_saturated(void) {
    const int16_t weights[] = {384, 256}, bias[] = {1}, words[] = {3, 0, 32767, 32767}, *const all_ws[] = {weights};
    const int16_t *const all_bs[] = {bias};
    const sand_function linear[] = {identity};
    int16_t y[2];
    sand_net *net;
    sand_counters counters;
    EXPECT_OK(sand_net_words(1, sizes + 1, all_ws, all_bs, linear, "Q8.8:truncate", &net));
    sand_board *board = open_loaded_board(net, 0, 0);
    EXPECT_OK(sand_board_apply_words(board, 2, words, y));
    EXPECT_OK(sand_board_counters(board, &counters));
    EXPECT(y[0] == 3 * 384 / 256 + 1 && y[1] == 32767 && counters.saturations == 1);
    sand_board_close(board);
}

static void centres_make_rbf_nets_and_maps(void) {
    const float centres[] = {0, 0, 2, 4}, widths[] = {5, 3};
    sand_net *rbf, *map;
    float y[2];
    EXPECT_OK(sand_net_rbf(2, 2, 1, centres, widths, ws_o, bs_o, NULL, &rbf));
    EXPECT_OK(sand_net_kohonen(2, 2, centres, "full", &map));
    sand_board *first = open_loaded_board(rbf, 0, 0), *second = open_loaded_board(map, 0, 0);
    EXPECT_OK(sand_board_apply(first, 1, x, y));
    EXPECT_NEAR(y[0], exp(-0.2) - 0.25 * exp(-1) + 0.25);
    EXPECT_OK(sand_board_apply(second, 1, x, y));
    EXPECT(y[0] == 0);
    EXPECT_NEAR(y[1], sqrt(5));
    sand_board_close(first);
    sand_board_close(second);
}

static void a_model_file_classifies_its_first_image(void) {
    float pixels[64], y[10], total = 0;
    int digit, predicted;
    sand_net *net;
    FILE *table = fopen("examples/digits.csv", "r");
    EXPECT(table && fscanf(table, "%*s") == 0);
    for (int k = 0; k < 64; k++) EXPECT(fscanf(table, "%f,", &pixels[k]) == 1);
    EXPECT(fscanf(table, "%d", &digit) == 1 && fclose(table) == 0);
    EXPECT_OK(sand_net_open("examples/digits.onnx", NULL, &net));
    EXPECT(sand_net_inputs(net) == 64 && sand_net_outputs(net) == 10);
    sand_board *board = open_loaded_board(net, 0, 0);
    EXPECT_OK(sand_board_classify(board, 1, pixels, y, &predicted));
    for (int k = 0; k < 10; k++) total += y[k];
    EXPECT(predicted == digit && y[digit] > 0.5f);
    EXPECT_NEAR(total, 1);
    sand_board_close(board);
}

static void a_board_steps_and_is_restored(void) {
    sand_net *net;
    sand_board *saved;
    int64_t activation;
    uint32_t cycles;
    int16_t word;
    float y, restored_y;
    EXPECT_OK(sand_net_mlp(2, sizes, ws, bs, fs, "Q4.12", &net));
    sand_board *board = open_loaded_board(net, SAND_ENGINE_CYCLE, 2);
    EXPECT_OK(sand_board_submit(board, 1, x));
    /* Five cycles to fetch the layer, one to read memory, and three to reach PE 2. */
    EXPECT(sand_board_step(board, 9) == 0);
    EXPECT_OK(sand_board_signal(board, "chip1.pe2.activation", &activation));
    EXPECT_OK(sand_board_peek(board, SAND_MEMORY_WEIGHTS, 33, 1, &word));
    EXPECT(activation == 2 << 12 && word == 2 << 12);
    EXPECT_OK(sand_board_save(board, &saved));

    EXPECT(sand_board_step(board, SAND_UNTIL_DONE) == 1 && sand_board_interrupt(board) == 1);
    EXPECT(sand_board_poll(board, &y) == 1);
    EXPECT_OK(sand_board_restore(board, saved));
    EXPECT_OK(sand_board_read(board, SAND_REG_CYCLES_LOW, &cycles));
    EXPECT(cycles == 9 && sand_board_interrupt(board) == 0);
    EXPECT_READ(sand_board_poll(board, &restored_y));
    EXPECT(restored_y == y);

    EXPECT_ERROR(sand_board_signal(board, "chip2.pe0.weight", &activation), SAND_ERROR_ARGUMENT, "no signal");
    EXPECT_ERROR(sand_board_peek(board, SAND_MEMORY_CONTROL, UINT32_MAX, 1, &word), SAND_ERROR_ARGUMENT, "run past");
    sand_board_close(saved);
    sand_board_close(board);
}

static void invalid_calls_name_their_cause(void) {
    const sand_function missing[] = {relu, NULL};
    sand_options options = {0};
    sand_net *net;
    sand_board *board;
    float y;
    options.chips = 5;
    EXPECT_ERROR(sand_board_open(&options, &board), SAND_ERROR_ARGUMENT, "1 to 4 chips");
    EXPECT_ERROR(sand_net_mlp(2, sizes, ws, bs, missing, NULL, &net), SAND_ERROR_ARGUMENT, "fs[1] is NULL");
    EXPECT_ERROR(sand_net_mlp(2, sizes, ws, bs, fs, "Q4.4", &net), SAND_ERROR_ARGUMENT, "add up to 16");
    EXPECT_ERROR(sand_net_mlp(2, sizes, ws, bs, fs, NULL, NULL), SAND_ERROR_ARGUMENT, "NULL");
    EXPECT_ERROR(sand_net_open("no-such.onnx", NULL, &net), SAND_ERROR_FILE, "no-such.onnx");
    EXPECT(!board && !net);
    EXPECT_ERROR(sand_board_apply(NULL, 1, x, &y), SAND_ERROR_ARGUMENT, "board is NULL");
    EXPECT_OK(sand_board_open(NULL, &board));
    EXPECT_ERROR(sand_board_apply(board, 1, x, &y), SAND_ERROR_STATE, "no net");
    EXPECT_ERROR(sand_board_poll(board, &y), SAND_ERROR_STATE, "apply the net first");
    sand_board_close(board);
    sand_board_close(NULL);
    sand_net_free(NULL);
}

int main(void) {
    each_layer_has_its_function_in_each_precision();
    raw_words_are_truncated_and_saturated();
    centres_make_rbf_nets_and_maps();
    a_model_file_classifies_its_first_image();
    a_board_steps_and_is_restored();
    invalid_calls_name_their_cause();
    return 0;
}
