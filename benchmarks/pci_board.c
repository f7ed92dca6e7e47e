/* The cost of a call and the throughput at a large batch, on the board that SAND_DEVICE names or on a built-in one.
 * docs/pci.md has the commands that run it in a guest. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "sand.h"

enum { INPUT_COUNT = 64, HIDDEN_COUNT = 32, OUTPUT_COUNT = 10, MAX_PATTERN_COUNT = 16384, ROUND_COUNT = 5 };

static float ws_h[HIDDEN_COUNT * INPUT_COUNT], ws_o[OUTPUT_COUNT * HIDDEN_COUNT];
static float bs_h[HIDDEN_COUNT], bs_o[OUTPUT_COUNT];
static float x[MAX_PATTERN_COUNT * INPUT_COUNT], y[MAX_PATTERN_COUNT * OUTPUT_COUNT];

static float relu(float z) { return z > 0 ? z : 0; }

static void fill_randomly(float *values, size_t byte_count) {
    for (size_t index = 0; index < byte_count / sizeof *values; index++) values[index] = rand() / (float)RAND_MAX - 0.5f;
}

static double get_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

/* Seconds for one call, in the fastest of several rounds. */
static double time_call(int pattern_count, int call_count) {
    double best = 1e9;
    for (int round = 0; round < ROUND_COUNT; round++) {
        const double start = get_seconds();
        for (int call = 0; call < call_count; call++) {
            int status = SAND_Apply_Net(pattern_count, x);
            while (status == 0) status = SAND_Read_MLP(y);
            if (status < 0) {
                fprintf(stderr, "%s\n", SAND_Last_Error());
                exit(1);
            }
        }
        const double seconds = (get_seconds() - start) / call_count;
        if (seconds < best) best = seconds;
    }
    return best;
}

int main(void) {
    fill_randomly(ws_h, sizeof ws_h);
    fill_randomly(ws_o, sizeof ws_o);
    fill_randomly(x, sizeof x);
    SAND_Load_LUT(relu);
    SAND_Load_MLP1(INPUT_COUNT, HIDDEN_COUNT, OUTPUT_COUNT, ws_h, ws_o, bs_h, bs_o);
    printf("one pattern: %.1f us a call\n", 1e6 * time_call(1, 200));
    const double pattern_rate = MAX_PATTERN_COUNT / time_call(MAX_PATTERN_COUNT, 1);
    const double connection_count = HIDDEN_COUNT * (INPUT_COUNT + OUTPUT_COUNT);
    printf("%d patterns: %.0f patterns/s, %.0f MCPS\n", MAX_PATTERN_COUNT, pattern_rate,
           pattern_rate * connection_count / 1e6);
    return 0;
}
