/* rocprofv3's agent_info.csv, and the devices that the other files' Agent_Id stand for. */
#include <stdlib.h>
#include <strings.h>

#include "import/importer.h"

enum {
    NODE,
    TYPE,
    LOGICAL_NODE,
    CORES,
    UNITS,
    LANES,
    WAVE,
    CPU_CLOCK,
    GPU_CLOCK,
    NAME,
    VENDOR,
    PRODUCT
};

static const struct column columns[] = {
    [NODE] = {"Node_Id", CELL_WHOLE, NULL},
    [TYPE] = {"Agent_Type", CELL_TEXT, NULL},
    [LOGICAL_NODE] = {"Logical_Node_Id", CELL_WHOLE, NULL},
    [CORES] = {"Cpu_Cores_Count", CELL_WHOLE, NULL},
    [UNITS] = {"Cu_Count", CELL_WHOLE, NULL},
    [LANES] = {"Simd_Per_Cu", CELL_WHOLE, NULL},
    [WAVE] = {"Wave_Front_Size", CELL_WHOLE, NULL},
    [CPU_CLOCK] = {"Max_Engine_Clk_Ccompute", CELL_WHOLE, NULL},
    [GPU_CLOCK] = {"Max_Engine_Clk_Fcompute", CELL_WHOLE, NULL},
    [NAME] = {"Name", CELL_TEXT, NULL},
    [VENDOR] = {"Vendor_Name", CELL_TEXT, NULL},
    [PRODUCT] = {"Product_Name", CELL_TEXT, NULL},
};

const struct layout rocprof_agents = {"agent_info.csv", columns, ARRAY_SIZE(columns), 1 << NODE | 1 << TYPE};

struct agent {
    uint32_t node;
    uint32_t logical_node;
    char *texts[PRODUCT + 1];
    struct meta_device device;
};

static uint32_t whole(struct table *table, int column)
{
    return (uint32_t)cell_whole(table, table->places[column], UINT32_MAX - 1);
}

/* Any other row would shift the numbers of the GPUs. Files that were joined list each agent again. */
static bool is_new_agent(struct table *table, struct map *nodes)
{
    for (int column = NODE; column <= TYPE; column++)
        if (number_is_absent(row_cell(&table->row, table->places[column])))
            return cell_fail(table, table->places[column],
                             "but every row needs one; remove a row that is not data");
    uint32_t node = whole(table, NODE);
    if (map_get(nodes, node))
        return false;
    map_put(nodes, node, 1);
    return true;
}

static struct agent read_agent(struct table *table)
{
    struct agent agent = {.node = whole(table, NODE)};
    agent.logical_node = table->places[LOGICAL_NODE] == NO_CELL ? agent.node : whole(table, LOGICAL_NODE);
    for (int column = NAME; column <= PRODUCT; column++)
        agent.texts[column] = heap_format("%s", cell_text(table, table->places[column]));
    bool is_cpu = strcasecmp(cell_text(table, table->places[TYPE]), "CPU") == 0;
    agent.device = (struct meta_device){
        .is_cpu = is_cpu,
        .compute_units = whole(table, is_cpu ? CORES : UNITS),
        .lanes_per_unit = whole(table, LANES),
        .wave_size = whole(table, WAVE),
        .max_clock_mhz = whole(table, is_cpu ? CPU_CLOCK : GPU_CLOCK),
        .backend = is_cpu ? "cpu" : "rocm",
        .name = agent.texts[agent.texts[PRODUCT][0] ? PRODUCT : NAME],
        .vendor = agent.texts[VENDOR],
    };
    return agent;
}

/* What the number in an Agent_Id counts. */
enum numbering {
    OF_LOGICAL_NODES, /* "Agent 2" */
    OF_GPUS,          /* "GPU 0" */
    OF_NODES,         /* "2", in older releases */
};

static uint64_t key_of(enum numbering numbering, uint64_t number)
{
    return number << 2 | numbering;
}

static void add_key(struct set_reader *reader, uint64_t key, uint32_t device)
{
    if (!map_get(&reader->devices, key))
        map_put(&reader->devices, key, device);
}

static void add_agent(struct set_reader *reader, struct agent *agent, uint32_t index_in_type)
{
    /* ergon's own export has the key of the device there, such as opencl:1. */
    char *colon = strrchr(agent->texts[NAME], ':');
    uint64_t index = index_in_type;
    if (colon && text_to_u64(colon + 1, &index) && index < UINT32_MAX) {
        *colon = '\0';
        agent->device.backend = agent->texts[NAME];
    }
    agent->device.index = (uint32_t)index;
    uint32_t id = import_device(reader->import, reader->set->host, &agent->device);
    add_key(reader, key_of(OF_LOGICAL_NODES, agent->logical_node), id);
    add_key(reader, key_of(OF_NODES, agent->node), id);
    if (!agent->device.is_cpu)
        add_key(reader, key_of(OF_GPUS, index_in_type), id);
    agent->device.id = id;
}

void rocprof_read_agents(struct set_reader *reader)
{
    VECTOR(struct agent) agents = {0};
    struct map nodes = {0};
    while (table_next(&reader->table))
        if (is_new_agent(&reader->table, &nodes))
            *VECTOR_PUSH(&agents) = read_agent(&reader->table);
    map_free(&nodes);
    VECTOR_EACH(agent, &agents) {
        uint32_t index_in_type = 0;
        VECTOR_EACH(other, &agents)
            index_in_type +=
                other->device.is_cpu == agent->device.is_cpu && other->logical_node < agent->logical_node;
        add_agent(reader, agent, index_in_type);
    }
    /* With --agent-index absolute, "Agent 2" is a node. */
    VECTOR_EACH(agent, &agents) {
        add_key(reader, key_of(OF_LOGICAL_NODES, agent->node), agent->device.id);
        for (int column = NAME; column <= PRODUCT; column++)
            free(agent->texts[column]);
    }
    free(agents.items);
}

uint32_t rocprof_device(struct set_reader *reader, const char *agent)
{
    bool is_gpu_index = strncasecmp(agent, "GPU", 3) == 0;
    const char *digits = agent + strcspn(agent, "0123456789");
    struct number parsed = {0};
    uint64_t number = 0;
    if (agent[0] && !((number_parse(digits, '.', &parsed) || number_parse(digits, ',', &parsed)) &&
                      number_is_whole(&parsed) && number_scale(&parsed, 0, &number) && number < UINT32_MAX))
        return 0;
    uint64_t key = key_of(is_gpu_index ? OF_GPUS : digits == agent ? OF_NODES : OF_LOGICAL_NODES, number);
    if (!map_get(&reader->devices, key)) {
        struct meta_device device = {.index = (uint32_t)number, .backend = is_gpu_index ? "rocm" : "agent"};
        add_key(reader, key, import_device(reader->import, reader->set->host, &device));
    }
    return map_get(&reader->devices, key);
}
