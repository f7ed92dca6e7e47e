/* Seeded random sequences of calls from several threads on one board, and on the paper's default board.
 *
 * Each thread sizes its buffer for its own last submit. A poll must then return exactly those results or, only where
 * they were dropped, an error; and it must never write outside the buffer. */
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <semaphore.h>

#include "expect.h"
#include "sand_regs.h"

enum { THREAD_COUNT = 3, NET_COUNT = 2, STEP_COUNT = 1500, MAX_PATTERN_COUNT = 300, MAX_OUTPUT_COUNT = 3 };
enum { BUFFER_LENGTH = MAX_PATTERN_COUNT * MAX_OUTPUT_COUNT + 16 };
static const float GUARD = -12345;

/* A call's arguments. `is_unread` means that a poll must succeed, and `is_readable` that it may. */
typedef struct {
    int net_index, pattern_count, first_input, is_unread, is_readable;
} submission;

typedef struct {
    pthread_t handle;
    sem_t turn;
    submission on_board, in_saved, on_default_board;
} thread_state;

static thread_state threads[THREAD_COUNT];
static sem_t step_done;
static int is_finished, loaded_index, saved_index, default_index, delivered_count;
static sand_board *board, *saved;
static uint32_t random_state = 1997;

/* Net 0 gives x, and net 1 gives 2x, 3x and 4x. */
static const int sizes[NET_COUNT][2] = {{1, 1}, {1, MAX_OUTPUT_COUNT}};
static const float weights[NET_COUNT][MAX_OUTPUT_COUNT] = {{1}, {2, 3, 4}}, biases[MAX_OUTPUT_COUNT] = {0};
static float inputs[2 * MAX_PATTERN_COUNT];

static float identity(float z) { return z; }

static int draw_below(int limit) {
    random_state = random_state * 1664525 + 1013904223;
    return (int)((random_state >> 8) % (uint32_t)limit);
}

static submission draw_submission(int net_index) {
    const int pattern_counts[] = {0, 1, 2, 37, MAX_PATTERN_COUNT};
    submission drawn = {0, 0, 0, 1, 1};
    drawn.net_index = net_index;
    drawn.pattern_count = pattern_counts[draw_below(5)];
    drawn.first_input = draw_below(MAX_PATTERN_COUNT);
    return drawn;
}

static int get_result_length(const submission *call) { return call->pattern_count * sizes[call->net_index][1]; }

static void drop_submission(submission *call) { call->is_unread = call->is_readable = 0; }

static void fill_with_guards(float *y) {
    for (int index = 0; index < BUFFER_LENGTH; index++) y[index] = GUARD;
}

static void expect_results(const float *y, const submission *call, int is_written) {
    const int output_count = sizes[call->net_index][1];
    const int length = is_written ? get_result_length(call) : 0;
    for (int index = 0; index < length; index++) {
        const float input = inputs[call->first_input + index / output_count];
        EXPECT_NEAR(y[index] / input, weights[call->net_index][index % output_count]);
    }
    for (int index = length; index < BUFFER_LENGTH; index++) EXPECT(y[index] == GUARD);
}

/* Polls `source`, or the default board if that is NULL. */
static void poll_and_check(sand_board *source, submission *call) {
    float y[BUFFER_LENGTH];
    int status;
    fill_with_guards(y);
    while ((status = source ? sand_board_poll(source, y) : SAND_Read_MLP(y)) == 0) continue;
    EXPECT(status == 1 ? call->is_readable : status == SAND_ERROR_STATE && !call->is_unread);
    expect_results(y, call, status == 1);
    call->is_unread = 0;
    delivered_count += status == 1;
}

/* Sometimes frees the net at once: the board keeps its own reference. */
static void load_net(int net_index) {
    const float *const ws[] = {weights[net_index]}, *const bs[] = {biases};
    const sand_function functions[] = {identity};
    static sand_net *nets[NET_COUNT];
    if (!nets[net_index]) EXPECT_OK(sand_net_mlp(1, sizes[net_index], ws, bs, functions, "Q8.8", &nets[net_index]));
    EXPECT_OK(sand_board_load(board, nets[net_index]));
    if (draw_below(8) == 0) {
        sand_net_free(nets[net_index]);
        nets[net_index] = NULL;
    }
    loaded_index = net_index;
    for (int index = 0; index < THREAD_COUNT; index++) drop_submission(&threads[index].on_board);
}

static void load_default_net(int net_index) {
    const float *const ws[] = {weights[net_index]}, *const bs[] = {biases};
    EXPECT_OK(SAND_Load_MLP(1, sizes[net_index], ws, bs));
    default_index = net_index;
}

static void save_board(thread_state *self) {
    sand_board_close(saved);
    EXPECT_OK(sand_board_save(board, &saved));
    saved_index = loaded_index;
    for (int index = 0; index < THREAD_COUNT; index++) drop_submission(&threads[index].in_saved);
    self->in_saved = self->on_board;
}

static void restore_board(thread_state *self) {
    const int has_size_conflict =
        self->on_board.is_unread && get_result_length(&self->on_board) != get_result_length(&self->in_saved);
    EXPECT_OK(sand_board_restore(board, saved));
    loaded_index = saved_index;
    for (int index = 0; index < THREAD_COUNT; index++) drop_submission(&threads[index].on_board);
    if (!has_size_conflict) self->on_board = self->in_saved;
}

/* One of the calls that use the device and wait. */
static void apply_patterns(void) {
    const submission call = draw_submission(loaded_index);
    const float *x = inputs + call.first_input;
    const int16_t words[] = {256};
    float y[BUFFER_LENGTH];
    int16_t output_words[MAX_OUTPUT_COUNT];
    int classes[MAX_PATTERN_COUNT];
    fill_with_guards(y);
    switch (draw_below(3)) {
    case 0:
        EXPECT_OK(sand_board_apply(board, call.pattern_count, x, y));
        expect_results(y, &call, 1);
        break;
    case 1:
        EXPECT_ERROR(sand_board_classify(board, call.pattern_count, x, y, classes), SAND_ERROR_STATE, "classes");
        expect_results(y, &call, 0);
        break;
    default:
        EXPECT_OK(sand_board_apply_words(board, 1, words, output_words));
        EXPECT(output_words[0] == 256 * weights[loaded_index][0]);
    }
}

static void run_random_call(thread_state *self) {
    const int choice = draw_below(100);
    const float not_finite = NAN;
    if (choice < 25) {
        self->on_board = draw_submission(loaded_index);
        EXPECT_OK(sand_board_submit(board, self->on_board.pattern_count, inputs + self->on_board.first_input));
    } else if (choice < 50) {
        poll_and_check(board, &self->on_board);
    } else if (choice < 60) {
        apply_patterns();
    } else if (choice < 63) {
        EXPECT(sand_board_submit(board, 1, &not_finite) == SAND_ERROR_ARGUMENT);
        drop_submission(&self->on_board);
    } else if (choice < 67) {
        load_net(draw_below(NET_COUNT));
    } else if (choice < 70) {
        EXPECT(sand_board_step(board, (uint64_t)draw_below(500)) >= 0);
    } else if (choice < 73 && !self->on_board.is_readable) {
        EXPECT_OK(sand_board_write(board, SAND_REG_COMMAND, SAND_COMMAND_RESET));
    } else if (choice < 75) {
        save_board(self);
    } else if (choice < 78) {
        restore_board(self);
    } else if (choice < 80) {
        poll_and_check(saved, &self->in_saved);
    } else if (choice < 87) {
        self->on_default_board = draw_submission(default_index);
        EXPECT_OK(SAND_Apply_Net(self->on_default_board.pattern_count, inputs + self->on_default_board.first_input));
    } else if (choice < 95) {
        poll_and_check(NULL, &self->on_default_board);
    } else {
        load_default_net(draw_below(NET_COUNT));
    }
}

static void *run_thread(void *argument) {
    thread_state *self = argument;
    while (sem_wait(&self->turn) == 0 && !is_finished) {
        run_random_call(self);
        sem_post(&step_done);
    }
    return NULL;
}

/* With no turns: the calls of all threads race. */
static void *submit_and_poll_repeatedly(void *argument) {
    submission *call = argument;
    float y[BUFFER_LENGTH];
    for (int round = 0; round < 100; round++) {
        fill_with_guards(y);
        EXPECT_OK(sand_board_submit(board, call->pattern_count, inputs + call->first_input));
        EXPECT_READ(sand_board_poll(board, y));
        expect_results(y, call, 1);
    }
    return NULL;
}

int main(void) {
    /* Small memories make the copies quick. */
    const sand_options options = {
        .weight_words = 256, .activity_words = 8192, .control_words = 256, .wide_entries = 1024};
    for (int index = 0; index < 2 * MAX_PATTERN_COUNT; index++) inputs[index] = 1 + (float)index / 32;
    EXPECT_OK(sand_board_open(&options, &board));
    EXPECT_OK(SAND_Load_LUT(identity));
    load_net(0);
    load_default_net(0);
    EXPECT_OK(sand_board_save(board, &saved));

    EXPECT_OK(sem_init(&step_done, 0, 0));
    for (int index = 0; index < THREAD_COUNT; index++) {
        EXPECT_OK(sem_init(&threads[index].turn, 0, 0));
        EXPECT_OK(pthread_create(&threads[index].handle, NULL, run_thread, &threads[index]));
    }
    for (int step = 0; step < STEP_COUNT; step++) {
        sem_post(&threads[draw_below(THREAD_COUNT)].turn);
        EXPECT_OK(sem_wait(&step_done));
    }
    is_finished = 1;
    for (int index = 0; index < THREAD_COUNT; index++) {
        sem_post(&threads[index].turn);
        EXPECT_OK(pthread_join(threads[index].handle, NULL));
    }
    EXPECT(delivered_count > STEP_COUNT / 10);

    for (int index = 0; index < THREAD_COUNT; index++) {
        const submission call = {loaded_index, 1 + 18 * index, index, 1, 1};
        threads[index].on_board = call;
        EXPECT_OK(pthread_create(&threads[index].handle, NULL, submit_and_poll_repeatedly, &threads[index].on_board));
    }
    for (int index = 0; index < THREAD_COUNT; index++) EXPECT_OK(pthread_join(threads[index].handle, NULL));
    sand_board_close(saved);
    sand_board_close(board);
    return 0;
}
