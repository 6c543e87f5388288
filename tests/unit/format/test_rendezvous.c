#include "unit.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "format/record/layout.h"
#include "format/record/rendezvous.h"

#define RANKS_A_NODE 8

/* Each node hands in its ranks, in an order that is far from theirs. */
static void assert_only_the_last_node_ends_the_job(uint32_t nodes, bool is_cyclic)
{
    char home[] = "/tmp/ergon-rendezvous-XXXXXX";
    char run[PATH_MAX];
    char seats[PATH_MAX];
    uint64_t id;
    assert_non_null(mkdtemp(home));
    assert_int_equal(rendezvous_meet(home, 1, run, &id), 0);
    for (uint32_t turn = 0; turn < nodes; turn++) {
        uint32_t node = turn * 389 % nodes;
        uint32_t ranks[RANKS_A_NODE];
        for (uint32_t i = 0; i < RANKS_A_NODE; i++)
            ranks[i] = is_cyclic ? node + i * nodes : node * RANKS_A_NODE + i;
        assert_int_equal(rendezvous_count_ended(run, ranks, RANKS_A_NODE, nodes * RANKS_A_NODE),
                         turn == nodes - 1);
    }
    /* It is empty again. */
    file_path(seats, "%s/" LAYOUT_JOB, run);
    assert_int_equal(rmdir(seats), 0);
    layout_remove_unused(run, true);
}

TEST(one_of_a_thousand_nodes_is_last)
{
    static const uint32_t sizes[] = {1, 3, 1000, 1024};
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
        assert_only_the_last_node_ends_the_job(sizes[i], false);
        assert_only_the_last_node_ends_the_job(sizes[i], true);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_of_a_thousand_nodes_is_last)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
