/* Assertions that stay on in any build and say what failed. */
#ifndef EXPECT_H
#define EXPECT_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sand.h"

#define EXPECT(condition)                                                                                    \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            fprintf(stderr, "%s:%d: %s is false. %s\n", __FILE__, __LINE__, #condition, SAND_Last_Error()); \
            exit(1);                                                                                         \
        }                                                                                                    \
    } while (0)

#define EXPECT_OK(call) EXPECT((call) == 0)
#define EXPECT_NEAR(actual, expected) EXPECT(fabs((double)(actual) - (double)(expected)) < 1e-3)
/* The call fails with this code, and its message holds these words. */
#define EXPECT_ERROR(call, code, words) EXPECT((call) == (code) && strstr(SAND_Last_Error(), (words)))
/* Polls a Read until it leaves 0. */
#define EXPECT_READ(call)                       \
    do {                                        \
        int status;                             \
        while ((status = (call)) == 0) continue; \
        EXPECT(status == 1);                    \
    } while (0)

#endif
