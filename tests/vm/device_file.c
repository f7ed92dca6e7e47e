/* The kernel module's guarantees, through /dev/sandN alone.
 *
 * Usage: device_file DEVICE [SYSFS_REMOVE_FILE]. With the second argument it tests a removal instead. */
#define _POSIX_C_SOURCE 200809L
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"
#include "sand_regs.h"
#include "sand_uapi.h"

enum { CHAIN = 16, DATA = 4096, WORD_COUNT = 1 << 16, TIMEOUT_MS = 60000 };

static const char *path;
static int fd;
static unsigned char *window;

static uint32_t read_register(uint32_t offset) {
    uint32_t value;
    EXPECT(pread(fd, &value, 4, offset) == 4);
    return value;
}

static void write_register(uint32_t offset, uint32_t value) { EXPECT(pwrite(fd, &value, 4, offset) == 4); }

static void open_board(void) {
    EXPECT((fd = open(path, O_RDWR)) >= 0);
    EXPECT((window = mmap(NULL, SAND_WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) != MAP_FAILED);
    write_register(SAND_REG_INTERRUPT_ENABLE, SAND_STATUS_DONE | SAND_STATUS_ERROR);
}

static void close_board(void) { EXPECT(munmap(window, SAND_WINDOW_BYTES) == 0 && close(fd) == 0); }

static int wait_for_events(int timeout_ms) {
    struct pollfd request = {fd, POLLIN, 0};
    EXPECT(poll(&request, 1, timeout_ms) >= 0);
    return request.revents;
}

/* Starts a command that moves words between weight memory and `host_address`. */
static void start_transfer(uint32_t chain_register, uint32_t host_address) {
    const sand_dma_descriptor descriptor = {host_address, 0, WORD_COUNT, SAND_MEMORY_WEIGHTS | SAND_DMA_LAST};
    memcpy(window + CHAIN, &descriptor, sizeof descriptor);
    write_register(SAND_REG_LOAD_CHAIN, 0);
    write_register(SAND_REG_STORE_CHAIN, 0);
    write_register(chain_register, CHAIN);
    write_register(SAND_REG_COMMAND, SAND_COMMAND_START);
}

/* Waits for the interrupt, and returns the fault's code, or 0. It leaves the board reset. */
static uint32_t run_transfer(uint32_t chain_register, uint32_t host_address) {
    start_transfer(chain_register, host_address);
    do EXPECT(wait_for_events(TIMEOUT_MS) == POLLIN);
    while (read_register(SAND_REG_STATUS) == SAND_STATUS_BUSY);
    const uint32_t fault = read_register(SAND_REG_FAULT);
    write_register(SAND_REG_COMMAND, SAND_COMMAND_RESET);
    return fault;
}

static void expect_window_byte(size_t start, size_t end, unsigned char expected) {
    for (size_t index = start; index < end; index++) EXPECT(window[index] == expected);
}

static void test_dma_stays_inside_the_window(void) {
    uint32_t values[2] = {0};
    open_board();
    EXPECT(pwrite(fd, values, 4, SAND_REG_WINDOW_BASE_LOW) < 0 && errno == EPERM);
    EXPECT(pwrite(fd, values, 8, SAND_REG_WINDOW_BASE_LOW - 4) < 0 && errno == EPERM);
    EXPECT(pread(fd, values, 4, SAND_REG_WINDOW_BASE_LOW) < 0 && errno == EPERM);
    EXPECT(pwrite(fd, values, 4, SAND_CONFIG_OFFSET + SAND_PCI_COMMAND) < 0 && errno == EPERM);
    EXPECT(mmap(NULL, 8192, PROT_READ, MAP_SHARED, fd, SAND_WINDOW_BYTES - 4096) == MAP_FAILED);
    write_register(SAND_REG_ERASE, SAND_ID_VALUE);
    write_register(SAND_REG_INTERRUPT_ENABLE, SAND_STATUS_DONE | SAND_STATUS_ERROR);
    EXPECT(run_transfer(SAND_REG_STORE_CHAIN, SAND_WINDOW_BYTES - 2 * WORD_COUNT) == 0);
    EXPECT(run_transfer(SAND_REG_STORE_CHAIN, SAND_WINDOW_BYTES - 2 * WORD_COUNT + 4) == SAND_FAULT_DMA_RANGE);
    EXPECT(run_transfer(SAND_REG_LOAD_CHAIN, UINT32_MAX - 3) == SAND_FAULT_DMA_RANGE);
    close_board();
}

static void test_a_killed_user_leaves_a_blank_and_usable_board(void) {
    int status;
    const pid_t child = fork();
    if (child == 0) {
        open_board();
        memset(window + DATA, 0x5a, 2 * WORD_COUNT);
        EXPECT(run_transfer(SAND_REG_LOAD_CHAIN, DATA) == 0 && run_transfer(SAND_REG_STORE_CHAIN, 1 << 20) == 0);
        expect_window_byte(1 << 20, (1 << 20) + 2 * WORD_COUNT, 0x5a);
        write_register(SAND_REG_INJECT, SAND_INJECT_HUNG_COMMAND);
        start_transfer(SAND_REG_LOAD_CHAIN, DATA);
        raise(SIGSTOP);
    }
    EXPECT(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    EXPECT(open(path, O_RDWR) < 0 && errno == EBUSY);
    EXPECT(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child);
    open_board();
    expect_window_byte(0, SAND_WINDOW_BYTES, 0);
    EXPECT(read_register(SAND_REG_STATUS) == 0 && read_register(SAND_REG_BUS_WORDS_LOW) == 0);
    EXPECT(run_transfer(SAND_REG_STORE_CHAIN, DATA) == 0);
    expect_window_byte(DATA, DATA + 2 * WORD_COUNT, 0);
    close_board();
}

static float identity(float z) { return z; }

static void test_libsand_survives_or_reports_each_fault(void) {
    const float weight = 2, bias = 1, x = 3, *const ws[] = {&weight}, *const bs[] = {&bias};
    const int sizes[] = {1, 1};
    const sand_function functions[] = {identity};
    const uint32_t faults[] = {SAND_INJECT_LOST_INTERRUPT, SAND_INJECT_DMA_ABORT, SAND_INJECT_HUNG_COMMAND};
    const char *const messages[] = {NULL, "no memory responded", "made no progress"};
    sand_board *board;
    sand_net *net;
    EXPECT_OK(sand_board_open(&(sand_options){.device = path}, &board));
    EXPECT_OK(sand_net_mlp(1, sizes, ws, bs, functions, NULL, &net));
    EXPECT_OK(sand_board_load(board, net));
    for (int index = 0; index < 3; index++) {
        float y = 0;
        EXPECT_OK(sand_board_write(board, SAND_REG_INJECT, faults[index]));
        if (messages[index]) EXPECT_ERROR(sand_board_apply(board, 1, &x, &y), SAND_ERROR_BOARD, messages[index]);
        EXPECT_OK(sand_board_apply(board, 1, &x, &y));
        EXPECT_NEAR(y, 7);
    }
    sand_net_free(net);
    sand_board_close(board);
}

static void test_removal_wakes_a_waiting_user(const char *remove_path) {
    uint32_t value;
    int status;
    open_board();
    write_register(SAND_REG_INJECT, SAND_INJECT_HUNG_COMMAND);
    start_transfer(SAND_REG_LOAD_CHAIN, DATA);
    EXPECT(wait_for_events(50) == 0);
    if (fork() == 0) _exit(write(open(remove_path, O_WRONLY), "1", 1) != 1);
    EXPECT(wait_for_events(TIMEOUT_MS) & POLLHUP);
    EXPECT(wait(&status) > 0 && status == 0);
    EXPECT(pread(fd, &value, 4, SAND_REG_STATUS) < 0 && errno == ENODEV);
    window[DATA] = 1;
    close_board();
}

int main(int argument_count, char **arguments) {
    path = arguments[1];
    if (argument_count > 2) {
        test_removal_wakes_a_waiting_user(arguments[2]);
        return 0;
    }
    test_dma_stays_inside_the_window();
    test_a_killed_user_leaves_a_blank_and_usable_board();
    test_libsand_survives_or_reports_each_fault();
    return 0;
}
