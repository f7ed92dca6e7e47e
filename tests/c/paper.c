/* The paper's calls: each kind of net, the order of loads, and invalid calls. */
#include <limits.h>

#include "expect.h"

static float sigmoid(float z) { return 1.0f / (1.0f + expf(-z)); }
static float relu(float z) { return z > 0 ? z : 0; }

static const float ws_h[] = {1, -1, 0.5f, 2}, bs_h[] = {0, -1}, ws_o[] = {1, 2}, bs_o[] = {0.25f};
static const float x[] = {2, 1, -1, 1};

static void expect_mlp(float (*f)(float)) {
    float y[3] = {0, 0, -7};
    EXPECT_OK(SAND_Apply_Net(2, x));
    EXPECT_READ(SAND_Read_MLP(y));
    EXPECT_NEAR(y[0], f(f(1) + 2 * f(2) + 0.25f));
    EXPECT_NEAR(y[1], f(f(-2) + 2 * f(0.5f) + 0.25f));
    EXPECT(y[2] == -7 && SAND_Cycles() > 0);
}

static void calls_out_of_order_fail(void) {
    float y[2];
    EXPECT(*SAND_Last_Error() == '\0' && SAND_Cycles() == 0);
    EXPECT_ERROR(SAND_Read_MLP(y), SAND_ERROR_STATE, "apply the net first");
    EXPECT_ERROR(SAND_Apply_Net(2, x), SAND_ERROR_STATE, "no net");
    EXPECT_OK(SAND_Load_MLP1(2, 2, 1, ws_h, ws_o, bs_h, bs_o));
    EXPECT_ERROR(SAND_Apply_Net(2, x), SAND_ERROR_STATE, "SAND_Load_LUT");
}

static void the_table_can_follow_the_net_and_be_replaced(void) {
    EXPECT_OK(SAND_Load_LUT(sigmoid));
    expect_mlp(sigmoid);
    EXPECT_OK(SAND_Load_LUT(relu));
    expect_mlp(relu);
}

static void invalid_calls_leave_the_net_unchanged(void) {
    const float bad[] = {1, NAN, INFINITY, 1}, *const ws[] = {ws_h, ws_o}, *const bs[] = {bs_h, NULL};
    const int sizes[] = {2, 2, 1};
    float y[2];
    int winners[2];
    EXPECT_ERROR(SAND_Load_LUT(NULL), SAND_ERROR_ARGUMENT, "NULL");
    EXPECT_ERROR(SAND_Load_MLP(2, sizes, ws, bs), SAND_ERROR_ARGUMENT, "layer 2's biases is NULL");
    EXPECT_ERROR(SAND_Load_MLP(0, sizes, ws, bs), SAND_ERROR_ARGUMENT, "0 layers");
    EXPECT_ERROR(SAND_Load_MLP(INT_MAX, sizes, ws, bs), SAND_ERROR_LIMIT, "1024");
    EXPECT_ERROR(SAND_Load_MLP1(2, 0, 1, ws_h, ws_o, bs_h, bs_o), SAND_ERROR_ARGUMENT, "0 units");
    EXPECT_ERROR(SAND_Load_MLP1(2, -2, 1, ws_h, ws_o, bs_h, bs_o), SAND_ERROR_ARGUMENT, "negative");
    EXPECT_ERROR(SAND_Load_MLP1(INT_MAX, INT_MAX, 1, ws_h, ws_o, bs_h, bs_o), SAND_ERROR_LIMIT, "131072");
    EXPECT_ERROR(SAND_Load_MLP1(100000, 100000, 1, ws_h, ws_o, bs_h, bs_o), SAND_ERROR_LIMIT, "connections");
    EXPECT_ERROR(SAND_Load_MLP1(2, 2, 1, bad, ws_o, bs_h, bs_o), SAND_ERROR_ARGUMENT, "NaN at index 1");
    EXPECT_ERROR(SAND_Load_RBF(2, 2, 1, ws_h, bs_h, ws_o, bs_o), SAND_ERROR_ARGUMENT, "unit 0 is zero");
    EXPECT_ERROR(SAND_Load_Kohonen(2, 2, NULL), SAND_ERROR_ARGUMENT, "centres is NULL");
    expect_mlp(relu);

    EXPECT_ERROR(SAND_Read_MLP(NULL), SAND_ERROR_ARGUMENT, "y is NULL");
    EXPECT_ERROR(SAND_Read_Kohonen(winners, y), SAND_ERROR_STATE, "SAND_Read_MLP");
    EXPECT_ERROR(SAND_Apply_Net(-1, x), SAND_ERROR_ARGUMENT, "n is -1");
    EXPECT_ERROR(SAND_Read_MLP(y), SAND_ERROR_STATE, "apply the net first");
    EXPECT_ERROR(SAND_Read_MLP(y), SAND_ERROR_STATE, "first. An earlier error: n is -1");
    EXPECT_ERROR(SAND_Apply_Net(2, bad), SAND_ERROR_ARGUMENT, "input 1 of pattern 0");
    EXPECT_OK(SAND_Apply_Net(0, x));
    EXPECT(SAND_Read_MLP(y) == 1 && SAND_Cycles() == 0);
    expect_mlp(relu);
}

static void rbf_nets_and_maps_leave_the_table_and_earlier_results(void) {
    const float centres[] = {2, 1, -1, -3}, widths[] = {1, 5};
    float y[2];
    int winners[2];
    EXPECT_OK(SAND_Load_RBF(2, 2, 1, centres, widths, ws_o, bs_o));
    EXPECT_OK(SAND_Apply_Net(1, x));
    EXPECT_OK(SAND_Load_Kohonen(2, 2, centres));
    EXPECT_READ(SAND_Read_RBF(y));
    EXPECT_NEAR(y[0], 1 + 2 * exp(-1) + 0.25);

    EXPECT_OK(SAND_Apply_Net(2, centres));
    EXPECT_READ(SAND_Read_Kohonen(winners, NULL));
    EXPECT(winners[0] == 0 && winners[1] == 1);
    EXPECT_OK(SAND_Apply_Net(2, x));
    EXPECT_READ(SAND_Read_Kohonen(winners, y));
    EXPECT(winners[1] == 0 && y[0] == 0);
    EXPECT_NEAR(y[1], 3);

    EXPECT_OK(SAND_Load_MLP1(2, 2, 1, ws_h, ws_o, bs_h, bs_o));
    expect_mlp(relu);
}

static void a_sum_beyond_the_table_fails_the_apply(void) {
    const float far[] = {50, 0};
    float y[1];
    EXPECT_OK(SAND_Load_LUT(expf));
    EXPECT_ERROR(SAND_Apply_Net(1, far), SAND_ERROR_UNFITTED, "up to 1");
    EXPECT(SAND_Read_MLP(y) < 0);
}

int main(void) {
    calls_out_of_order_fail();
    the_table_can_follow_the_net_and_be_replaced();
    invalid_calls_leave_the_net_unchanged();
    rbf_nets_and_maps_leave_the_table_and_earlier_results();
    a_sum_beyond_the_table_fails_the_apply();
    return 0;
}
