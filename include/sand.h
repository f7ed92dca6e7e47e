/* libsand: the C interface to the emulated SAND board. docs/driver.md is the guide.
 *
 * SAND_* are the MiND paper's calls, on a default board. sand_* work on handles. Arrays are row-major:
 * ws[out][in], centres[node][in], x[n][inputs], y[n][outputs]. A call that returns int gives a negative SAND_ERROR_*
 * code when it fails, and SAND_Last_Error() then says why. All calls are safe from several threads.
 *
 * Structs may gain fields, so zero a struct of options before you set any. A macro turns each call that takes a struct
 * into its _sized form, and the library then accesses only the bytes that this header declares. Called without the
 * macro, as through a pointer or from another language, a function assumes the fields of version 0.1.0.
 *
 * Generated from sand-ffi; do not edit. */

#ifndef SAND_H
#define SAND_H

#include <stddef.h>
#include <stdint.h>

/**
 * For `sand_board_step`: until the command ends.
 */
#define SAND_UNTIL_DONE UINT64_MAX

/**
 * Vector kernels.
 */
#define SAND_ENGINE_FAST 1

/**
 * Every register, every cycle.
 */
#define SAND_ENGINE_CYCLE 2

/**
 * A pointer is NULL, or a size, value or option is invalid.
 */
#define SAND_ERROR_ARGUMENT -1

/**
 * The call came out of order, or suits another kind of net.
 */
#define SAND_ERROR_STATE -2

/**
 * The net is past a limit, or does not fit the board or the host's memory.
 */
#define SAND_ERROR_LIMIT -3

/**
 * A sum fell where the table does not hold the function.
 */
#define SAND_ERROR_UNFITTED -4

/**
 * A file cannot be read, written or understood.
 */
#define SAND_ERROR_FILE -5

/**
 * The board reported a fault, hung, or is disconnected.
 */
#define SAND_ERROR_BOARD -6

/**
 * A fault in the library itself.
 */
#define SAND_ERROR_INTERNAL -7

/**
 * The whole set as one batch.
 */
#define SAND_BATCH_ALL -1

/**
 * A board and its driver. Calls on a shared board run one at a time, and each thread polls only what it submitted.
 * Separate boards run concurrently.
 */
typedef struct sand_board sand_board;

/**
 * A compiled net. It never changes, so boards and threads may share it.
 */
typedef struct sand_net sand_net;

/**
 * A board's engine and size. A field that is zero takes its default, which for `engine` and `chips` is that of the
 * environment variables SAND_ENGINE and SAND_CHIPS.
 */
typedef struct sand_options {
  /**
   * `SAND_ENGINE_FAST` or `SAND_ENGINE_CYCLE`.
   */
  int engine;
  /**
   * The number of chips, from 1 to 4.
   */
  uint32_t chips;
  /**
   * The board's clock, in Hz.
   */
  uint32_t clock_hz;
  /**
   * Weight memory for each chip, in 16-bit words.
   */
  uint32_t weight_words;
  /**
   * Activity memory, in 16-bit words.
   */
  uint32_t activity_words;
  /**
   * Control memory, in 16-bit words.
   */
  uint32_t control_words;
  /**
   * The wide buffer, in 32-bit entries.
   */
  uint32_t wide_entries;
  /**
   * A PCI board's device file, such as "/dev/sand1", which has its own engine and size. NULL takes the environment
   * variable SAND_DEVICE, and without that a built-in board.
   */
  const char *device;
} sand_options;

/**
 * The cost of a call, and the warnings about its results.
 */
typedef struct sand_counters {
  /**
   * Board clock cycles, without bus transfers.
   */
  uint64_t cycles;
  /**
   * The cycles in which weights and activations entered the chips.
   */
  uint64_t busy_cycles;
  /**
   * Inputs, sums and words that saturated.
   */
  uint64_t saturations;
  /**
   * 32-bit words that crossed the bus.
   */
  uint64_t bus_words;
  /**
   * Patterns whose estimated rounding error exceeds 1% of their result: 16-bit words cannot hold the net for them.
   */
  uint64_t imprecise;
} sand_counters;

/**
 * An activation function. It is sampled during the call that takes it, and never called afterwards.
 */
typedef float (*sand_function)(float z);

/**
 * How to train. A field that is zero or NULL follows from the rows, as it does for `sand train`.
 */
typedef struct sand_training {
  /**
   * "mlp", "rbf" or "kohonen".
   */
  const char *net;
  /**
   * An MLP's hidden layers, an RBF net's units, or a map's rows and columns.
   */
  const int *hidden;
  /**
   * The number of entries in `hidden`.
   */
  int hidden_count;
  /**
   * "relu", "sigmoid" or "tanh".
   */
  const char *activation;
  /**
   * "adam", "sgd", "rprop" or "parker".
   */
  const char *optimizer;
  /**
   * The first step size.
   */
  float learning_rate;
  /**
   * The weight decay; negative for none.
   */
  float weight_decay;
  /**
   * The rows that make one step, or `SAND_BATCH_ALL`.
   */
  int batch;
  /**
   * Runs exactly this number of epochs on all the rows. Without it, training stops by itself.
   */
  uint64_t epochs;
  /**
   * Learns squared error, and stops once its sum over rows and outputs is below this. `epochs` is then the maximum.
   */
  double stop_error;
  /**
   * Nonzero to give every class the same total weight.
   */
  int balance_classes;
  /**
   * The same rows, options and seed give the same net.
   */
  uint64_t seed;
  /**
   * The maximum number of boards, each on its own thread. The net does not depend on it.
   */
  int boards;
  /**
   * A net from a file or from training, to start from.
   */
  const struct sand_net *start;
} sand_training;

/**
 * The outcome of training.
 */
typedef struct sand_training_report {
  /**
   * The epochs that were run.
   */
  uint64_t epochs;
  /**
   * The cycles of all boards together.
   */
  uint64_t cycles;
  /**
   * The net's loss on all the rows.
   */
  double loss;
  /**
   * The accuracy or R2 on rows that the net did not learn from; NaN if there were none.
   */
  double validation_score;
} sand_training_report;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Opens a board as it is at power-on, for a driver of your own. `sand_regs.h` has its registers.
 */
int sand_board_open_bare(const struct sand_options *options, struct sand_board **board);

/**
 * `sand_board_open_bare` for a `sand_options` of `options_size` bytes.
 */
int sand_board_open_bare_sized(size_t options_size, const struct sand_options *options, struct sand_board **board);

/**
 * Reads PCI configuration space, from `offset` to the end of its 32-bit register.
 */
int sand_board_read_config(struct sand_board *board, uint32_t offset, uint32_t *value);

/**
 * Writes PCI configuration space, from `offset` to the end of its 32-bit register.
 */
int sand_board_write_config(struct sand_board *board, uint32_t offset, uint32_t value);

/**
 * Writes one byte of a built-in board's PCI configuration space.
 */
int sand_board_write_config_byte(struct sand_board *board, uint32_t offset, uint8_t value);

/**
 * Reads a register. As on hardware, an invalid offset shows in the board's status, not in the code returned.
 */
int sand_board_read(struct sand_board *board, uint32_t offset, uint32_t *value);

/**
 * Writes a register. As on hardware, an invalid write shows in the board's status, not in the code returned.
 */
int sand_board_write(struct sand_board *board, uint32_t offset, uint32_t value);

/**
 * The host memory that DMA can reach, and its size. A bus address is an offset into it. It is valid until the board
 * is closed or restored; do not access it while another thread is in a call on this board or awaits its results.
 */
int sand_board_host_memory(struct sand_board *board, void **memory, size_t *bytes);

/**
 * Runs the clock for at most `cycles`. Returns 0 while the board is still busy, 1 once it is idle, or a negative code.
 */
int sand_board_step(struct sand_board *board, uint64_t cycles);

/**
 * The level of the interrupt line, 0 or 1, or a negative code.
 */
int sand_board_interrupt(struct sand_board *board);

/**
 * Copies `count` words of a built-in board's memory, a `SAND_MEMORY_*` of `sand_regs.h`, without using the bus.
 */
int sand_board_peek(struct sand_board *board, uint32_t memory, uint32_t address, uint32_t count, int16_t *words);

/**
 * Reads a clocked register of the cycle engine by its name in traces, such as "chip0.pe2.weight".
 */
int sand_board_signal(struct sand_board *board, const char *name, int64_t *value);

/**
 * Opens a board. `options` may be NULL, for the defaults.
 */
int sand_board_open(const struct sand_options *options, struct sand_board **board);

/**
 * `sand_board_open` for a `sand_options` of `options_size` bytes.
 */
int sand_board_open_sized(size_t options_size, const struct sand_options *options, struct sand_board **board);

/**
 * Closes a board, which may be NULL. No thread may use it afterwards.
 */
void sand_board_close(struct sand_board *board);

/**
 * Puts a net on a board, and drops every thread's submitted results. A net that does not fit changes nothing.
 */
int sand_board_load(struct sand_board *board, const struct sand_net *net);

/**
 * Runs the net on `n` patterns, and waits for the results. Submitted results that are still unread are kept.
 */
int sand_board_apply(struct sand_board *board, int n, const float *x, float *y);

/**
 * The same for a net from a file or from training, and also gives each pattern's class. `y` may be NULL.
 */
int sand_board_classify(struct sand_board *board, int n, const float *x, float *y, int *classes);

/**
 * Runs a net with static formats on raw words, and waits for its output words. The host does nothing to either.
 */
int sand_board_apply_words(struct sand_board *board, int n, const int16_t *x, int16_t *y);

/**
 * Starts the net on `n` patterns, and is done with `x` when it returns. The results belong to the calling thread, and
 * replace its earlier ones. On the cycle engine the last chunk of patterns is left at its first cycle, for
 * `sand_board_poll` or `sand_board_step`.
 */
int sand_board_submit(struct sand_board *board, int n, const float *x);

/**
 * Lets the board run a little. Returns 0 while it is busy, 1 once the results of the calling thread's last submit are
 * in `y`, or a negative code.
 */
int sand_board_poll(struct sand_board *board, float *y);

/**
 * The counters of the last call on this board that returned results.
 */
int sand_board_counters(struct sand_board *board, struct sand_counters *counters);

/**
 * `sand_board_counters` for a `sand_counters` of `counters_size` bytes.
 */
int sand_board_counters_sized(size_t counters_size, struct sand_board *board, struct sand_counters *counters);

/**
 * Copies a whole emulated board, in the middle of a command too, with the calling thread's submitted results. The
 * copy is a board like any other.
 */
int sand_board_save(struct sand_board *board, struct sand_board **saved);

/**
 * Makes `board` a copy of `saved`. Its host memory moves, so ask for that again.
 *
 * The results submitted to `board` are dropped. The calling thread can poll those that it saved, unless it was
 * awaiting results of another size from `board`.
 */
int sand_board_restore(struct sand_board *board, const struct sand_board *saved);

/**
 * Compiles an MLP with a function for each layer. The arrays are as for `SAND_Load_MLP`.
 *
 * `precision` is NULL or "default", "full", or static formats such as "Q4.12" or "Q4.12,Q2.14/Q6.10:truncate".
 */
int sand_net_mlp(int layers, const int *sizes, const float *const *ws, const float *const *bs, const sand_function *fs, const char *precision, struct sand_net **net);

/**
 * Compiles an MLP whose weights and biases are raw words in the static `formats`. The board gets exactly these.
 */
int sand_net_words(int layers, const int *sizes, const int16_t *const *ws, const int16_t *const *bs, const sand_function *fs, const char *formats, struct sand_net **net);

/**
 * Compiles an RBF net. The arrays are as for `SAND_Load_RBF`; `precision` is NULL, "default" or "full".
 */
int sand_net_rbf(int i, int h, int o, const float *centres, const float *widths, const float *ws_o, const float *bs_o, const char *precision, struct sand_net **net);

/**
 * Compiles a Kohonen map. Its two outputs are the nearest node's index and its distance.
 */
int sand_net_kohonen(int i, int nodes, const float *centres, const char *precision, struct sand_net **net);

/**
 * Compiles a bare distance layer. Its outputs are the squared distances from the centres.
 */
int sand_net_distances(int i, int nodes, const float *centres, const char *precision, struct sand_net **net);

/**
 * Reads and compiles a SAND model file, an ONNX file or a FANN net, with its preprocessing, softmax and labels.
 *
 * Its inputs are the columns that it uses, in their own units. A nominal column takes the index of its category, and
 * NaN is a missing cell if the model has a value to fill it with.
 */
int sand_net_open(const char *path, const char *precision, struct sand_net **net);

/**
 * The number of floats in a pattern, or a negative code.
 */
int sand_net_inputs(const struct sand_net *net);

/**
 * The number of floats in a result, or a negative code.
 */
int sand_net_outputs(const struct sand_net *net);

/**
 * The label of a class, valid until the net is freed; NULL if there is no such class or the net has no labels.
 */
const char *sand_net_label(const struct sand_net *net, int index);

/**
 * Frees a net, which may be NULL. Boards on which it is loaded keep their copy.
 */
void sand_net_free(struct sand_net *net);

/**
 * Fits the lookup table to `f`, the function of every layer of an MLP. It may come before or after the net.
 */
int SAND_Load_LUT(sand_function f);

/**
 * Loads an MLP with `i` inputs, `h` hidden units and `o` outputs.
 */
int SAND_Load_MLP1(int i, int h, int o, const float *ws_h, const float *ws_o, const float *bs_h, const float *bs_o);

/**
 * Loads an MLP of `layers` weight layers, each `f(W x + b)`. `sizes` has `layers + 1` entries, inputs first.
 */
int SAND_Load_MLP(int layers, const int *sizes, const float *const *ws, const float *const *bs);

/**
 * Loads an RBF net: `h` units `exp(-d * d / (width * width))` and `o` linear outputs. The table stays as it is.
 */
int SAND_Load_RBF(int i, int h, int o, const float *centres, const float *widths, const float *ws_o, const float *bs_o);

/**
 * Loads a Kohonen map of `nodes` centres with `i` inputs each.
 */
int SAND_Load_Kohonen(int i, int nodes, const float *centres);

/**
 * Starts the loaded net on `n` patterns, and is done with `x` when it returns. The results belong to this thread.
 */
int SAND_Apply_Net(int n, const float *x);

/**
 * Returns 0 while the board is busy, 1 once an MLP's results are in `y`, and a negative code on error.
 */
int SAND_Read_MLP(float *y);

/**
 * The same for an RBF net.
 */
int SAND_Read_RBF(float *y);

/**
 * The same for a Kohonen map: each pattern's nearest node, the lowest on a tie, and its Euclidean distance.
 * `distances` may be NULL.
 */
int SAND_Read_Kohonen(int *winners, float *distances);

/**
 * The board clock cycles of this thread's last completed Apply, or if it has none, of any thread's. Bus transfers are
 * not among them.
 */
uint64_t SAND_Cycles(void);

/**
 * How many patterns of the results that this thread last read have an estimated rounding error above 1% of their
 * result: 16-bit words cannot hold the net for them.
 */
uint64_t SAND_Imprecise(void);

/**
 * The calling thread's last error, as a sentence; empty if there has been none, and never NULL. It stays valid until
 * that thread's next error.
 */
const char *SAND_Last_Error(void);

/**
 * Trains a classifier on `x[n][inputs]`, in which NaN is a missing cell. `classes[n]` count from 0, with none unused.
 *
 * `options` and `report` may be NULL. The net takes patterns in the same units as `x`. For a Kohonen map `classes`
 * may be NULL too; if it is not, it labels the nodes.
 */
int sand_train_classes(int n, int inputs, const float *x, const int *classes, const struct sand_training *options, struct sand_training_report *report, struct sand_net **net);

/**
 * `sand_train_classes` for structs of the given sizes, in bytes.
 */
int sand_train_classes_sized(size_t options_size, size_t report_size, int n, int inputs, const float *x, const int *classes, const struct sand_training *options, struct sand_training_report *report, struct sand_net **net);

/**
 * Trains a net to give `y[n][outputs]`, in its own units, for `x[n][inputs]`. A row with NaN in `y` is left out.
 */
int sand_train_values(int n, int inputs, const float *x, int outputs, const float *y, const struct sand_training *options, struct sand_training_report *report, struct sand_net **net);

/**
 * `sand_train_values` for structs of the given sizes, in bytes.
 */
int sand_train_values_sized(size_t options_size, size_t report_size, int n, int inputs, const float *x, int outputs, const float *y, const struct sand_training *options, struct sand_training_report *report, struct sand_net **net);

/**
 * Trains on a table's file, to the same net as `sand train` does. `target` is NULL for the last column, or else names
 * or numbers from 1, with commas between.
 */
int sand_train_table(const char *path, const char *target, const struct sand_training *options, struct sand_training_report *report, struct sand_net **net);

/**
 * `sand_train_table` for structs of the given sizes, in bytes.
 */
int sand_train_table_sized(size_t options_size, size_t report_size, const char *path, const char *target, const struct sand_training *options, struct sand_training_report *report, struct sand_net **net);

/**
 * Writes a net from training or from a file as a SAND model file. If it fails, any file at `path` stays as it was.
 */
int sand_net_save(const struct sand_net *net, const char *path);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SAND_H */

#ifndef sand_board_open
#define sand_board_open(...) sand_board_open_sized(sizeof(sand_options), __VA_ARGS__)
#define sand_board_open_bare(...) sand_board_open_bare_sized(sizeof(sand_options), __VA_ARGS__)
#define sand_board_counters(...) sand_board_counters_sized(sizeof(sand_counters), __VA_ARGS__)
#define sand_train_classes(...) \
  sand_train_classes_sized(sizeof(sand_training), sizeof(sand_training_report), __VA_ARGS__)
#define sand_train_values(...) \
  sand_train_values_sized(sizeof(sand_training), sizeof(sand_training_report), __VA_ARGS__)
#define sand_train_table(...) \
  sand_train_table_sized(sizeof(sand_training), sizeof(sand_training_report), __VA_ARGS__)
#endif
