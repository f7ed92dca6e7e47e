/* The training calls: train, save, open and apply, with every optimizer, and what they refuse. */
#include "expect.h"

enum { ROWS = 64 };
static float x[ROWS][2], y[ROWS];
static int classes[ROWS];

/* A grid in units far from 1. The class is the exclusive or of the two halves, and the value a plane. */
static void make_rows(void) {
    for (int row = 0; row < ROWS; row++) {
        const int across = row % 8, down = row / 8;
        x[row][0] = 1000.0f + 50.0f * across;
        x[row][1] = 0.01f * down;
        classes[row] = (across < 4) != (down < 4);
        y[row] = 300.0f + 10.0f * across - 5.0f * down;
    }
}

static const char *get_temporary_path(const char *name) {
    static char path[4096];
    const char *directory = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/%s", directory ? directory : ".", name);
    return path;
}

/* Applies the net to every row, and frees it. */
static void predict_rows(sand_net *net, float *outputs, int *predicted) {
    sand_board *board;
    EXPECT_OK(sand_board_open(NULL, &board));
    EXPECT_OK(sand_board_load(board, net));
    EXPECT_OK(predicted ? sand_board_classify(board, ROWS, x[0], outputs, predicted)
                    : sand_board_apply(board, ROWS, x[0], outputs));
    sand_board_close(board);
    sand_net_free(net);
}

static sand_training create_small_options(const char *optimizer, uint64_t epochs) {
    static const int hidden[] = {12};
    sand_training options = {0};
    options.hidden = hidden;
    options.hidden_count = 1;
    options.activation = "tanh";
    options.optimizer = optimizer;
    options.epochs = epochs;
    return options;
}

static void every_optimizer_learns_a_net_that_predicts_the_same_from_its_file(void) {
    const char *const optimizers[] = {"adam", "sgd", "rprop", "parker"};
    const float rates[] = {0.05f, 0.3f, 0, 0};
    for (int o = 0; o < 4; o++) {
        sand_training options = create_small_options(optimizers[o], 120);
        sand_training_report report;
        sand_net *net;
        float outputs[2][ROWS * 2];
        int predicted[ROWS];
        options.learning_rate = rates[o];
        EXPECT_OK(sand_train_classes(ROWS, 2, x[0], classes, &options, &report, &net));
        EXPECT(report.epochs == 120 && report.cycles > 0 && isnan(report.validation_score));
        EXPECT_OK(sand_net_save(net, get_temporary_path("xor.sand")));
        predict_rows(net, outputs[0], predicted);
        EXPECT(!memcmp(predicted, classes, sizeof predicted));
        EXPECT_OK(sand_net_open(get_temporary_path("xor.sand"), NULL, &net));
        predict_rows(net, outputs[1], predicted);
        EXPECT(!memcmp(outputs[0], outputs[1], sizeof outputs[0]));
    }
    remove(get_temporary_path("xor.sand"));
}

static void values_are_learned_in_the_callers_units_until_the_error_is_small(void) {
    sand_training options = create_small_options("parker", 500);
    sand_training_report report;
    sand_net *net, *further;
    float outputs[ROWS];
    options.stop_error = 0.05;
    EXPECT_OK(sand_train_values(ROWS, 2, x[0], 1, y, &options, &report, &net));
    EXPECT(report.epochs < 500 && 2 * ROWS * report.loss < 0.05);

    sand_training again = {0};
    again.start = net;
    again.optimizer = "parker";
    again.stop_error = 0.02;
    EXPECT_OK(sand_train_values(ROWS, 2, x[0], 1, y, &again, NULL, &further));
    sand_net_free(net);
    predict_rows(further, outputs, NULL);
    for (int row = 0; row < ROWS; row++) EXPECT(fabsf(outputs[row] - y[row]) < 4);
}

static void a_table_gives_labels_and_a_score_on_other_rows(void) {
    FILE *table = fopen(get_temporary_path("halves.csv"), "w");
    EXPECT(table && fputs("side,a,b\n", table) >= 0);
    for (int row = 0; row < ROWS; row++) fprintf(table, "%s,%g,%g\n", row % 8 < 4 ? "left" : "right", x[row][0], x[row][1]);
    EXPECT_OK(fclose(table));

    sand_training options = create_small_options("rprop", 0);
    sand_training_report report;
    sand_net *net;
    EXPECT_OK(sand_train_table(get_temporary_path("halves.csv"), "side", &options, &report, &net));
    EXPECT(report.validation_score == 1 && sand_net_inputs(net) == 2 && !strcmp(sand_net_label(net, 1), "right"));
    EXPECT(sand_net_save(net, get_temporary_path("absent/model.sand")) == SAND_ERROR_FILE);
    sand_net_free(net);
    EXPECT_OK(remove(get_temporary_path("halves.csv")));
    EXPECT_ERROR(sand_train_table(get_temporary_path("halves.csv"), NULL, NULL, NULL, &net), SAND_ERROR_FILE, "halves.csv");
}

static void rbf_nets_and_maps_are_trained_too(void) {
    const int grid[] = {3, 4};
    sand_training options = {0};
    sand_net *net;
    float outputs[ROWS * 2];
    int predicted[ROWS], correct_count = 0;
    options.net = "rbf";
    options.epochs = 10;
    EXPECT_OK(sand_train_classes(ROWS, 2, x[0], classes, &options, NULL, &net));
    predict_rows(net, outputs, predicted);
    for (int row = 0; row < ROWS; row++) correct_count += predicted[row] == classes[row];
    EXPECT(correct_count >= 58);

    options.net = "kohonen";
    options.hidden = grid;
    options.hidden_count = 2;
    EXPECT_OK(sand_train_classes(ROWS, 2, x[0], NULL, &options, NULL, &net));
    EXPECT(sand_net_inputs(net) == 2);
    sand_net_free(net);
}

static void bad_calls_name_their_cause(void) {
    const int one_class[ROWS] = {0};
    sand_training options = create_small_options("newton", 5);
    sand_net *net;
    EXPECT_ERROR(sand_train_classes(ROWS, 2, x[0], classes, &options, NULL, &net), SAND_ERROR_ARGUMENT, "parker");
    EXPECT_ERROR(sand_train_classes(ROWS, 2, x[0], one_class, NULL, NULL, &net), SAND_ERROR_ARGUMENT, "class");
    EXPECT_ERROR(sand_train_classes(ROWS, 2, NULL, classes, NULL, NULL, &net), SAND_ERROR_ARGUMENT, "NULL");
    EXPECT(sand_train_classes(0, 2, x[0], classes, NULL, NULL, &net) == SAND_ERROR_ARGUMENT);
    options.optimizer = "sgd";
    options.learning_rate = 1e6f;
    EXPECT_ERROR(sand_train_values(ROWS, 2, x[0], 1, y, &options, NULL, &net), SAND_ERROR_ARGUMENT, "step size");
}

int main(void) {
    make_rows();
    every_optimizer_learns_a_net_that_predicts_the_same_from_its_file();
    values_are_learned_in_the_callers_units_until_the_error_is_small();
    a_table_gives_labels_and_a_score_on_other_rows();
    rbf_nets_and_maps_are_trained_too();
    bad_calls_name_their_cause();
    return 0;
}
