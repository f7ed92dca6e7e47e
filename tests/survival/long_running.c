/* A million calls need no more memory than a thousand, and a child of fork works whenever it is forked. */
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../c/expect.h"

static float identity(float z) { return z; }

static void load_net(void) {
    static const float ws[2 * 2000] = {2, 3}, bs[2000] = {1}, ws_o[2000] = {1}, bs_o[] = {0};
    EXPECT_OK(SAND_Load_MLP1(2, 2000, 1, ws, ws_o, bs, bs_o));
}

static void apply_repeatedly(long call_count) {
    for (long call = 0; call < call_count; call++) {
        const float x[] = {0.25f, -0.5f};
        float y;
        EXPECT_OK(SAND_Apply_Net(1, x));
        EXPECT_READ(SAND_Read_MLP(&y));
        EXPECT_NEAR(y, 0);
    }
}

static long get_page_fault_count(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

static void *load_forever(void *unused) {
    for (;;) load_net();
    return unused;
}

int main(void) {
    pthread_t loader;
    EXPECT_OK(SAND_Load_LUT(identity));
    load_net();
    apply_repeatedly(1000);
    const long initial_fault_count = get_page_fault_count();
    apply_repeatedly(1000000);
    EXPECT(get_page_fault_count() - initial_fault_count < 100);

    EXPECT_OK(pthread_create(&loader, NULL, load_forever, NULL));
    for (int child = 0; child < 50; child++) {
        int status;
        if (fork() == 0) {
            alarm(60);
            apply_repeatedly(1);
            load_net();
            apply_repeatedly(1);
            _exit(0);
        }
        EXPECT(wait(&status) > 0 && status == 0);
    }
    _exit(0);
}
