/* Eight threads apply and read while the main thread keeps replacing the net. */
#include <pthread.h>

#include "expect.h"

enum { THREAD_COUNT = 8, ROUND_COUNT = 60, PATTERN_COUNT = 300 };

static float identity(float z) { return z; }

/* A net whose two outputs are gain * x and gain, so that a result tells which net made it. */
static void load_net(float gain) {
    const float ws[] = {gain, 0}, bs[] = {0, gain}, *const all_ws[] = {ws}, *const all_bs[] = {bs};
    const int sizes[] = {1, 2};
    EXPECT_OK(SAND_Load_MLP(1, sizes, all_ws, all_bs));
}

static void *run_thread(void *argument) {
    const int thread_index = *(const int *)argument;
    float x[PATTERN_COUNT], y[2 * PATTERN_COUNT];
    EXPECT(SAND_Read_MLP(y) == SAND_ERROR_STATE);
    for (int p = 0; p < PATTERN_COUNT; p++) x[p] = (float)(thread_index + 1) / THREAD_COUNT;
    for (int round = 0; round < ROUND_COUNT; round++) {
        const int n = PATTERN_COUNT - thread_index;
        EXPECT_OK(SAND_Apply_Net(n, x));
        EXPECT_READ(SAND_Read_MLP(y));
        for (int p = 0; p < n; p++) EXPECT_NEAR(y[2 * p] / y[1], x[p]);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[THREAD_COUNT];
    int indices[THREAD_COUNT];
    EXPECT_OK(SAND_Load_LUT(identity));
    load_net(1);
    for (int t = 0; t < THREAD_COUNT; t++) {
        indices[t] = t;
        EXPECT_OK(pthread_create(&threads[t], NULL, run_thread, &indices[t]));
    }
    for (int round = 0; round < 10 * ROUND_COUNT; round++) load_net((float)(1 + round % 5));
    for (int t = 0; t < THREAD_COUNT; t++) EXPECT_OK(pthread_join(threads[t], NULL));
    EXPECT(*SAND_Last_Error() == '\0' && SAND_Cycles() > 0);
    return 0;
}
