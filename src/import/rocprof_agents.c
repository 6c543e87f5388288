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
    const char *name;
    struct meta_device device;
};

static const char *keep_text(struct set_reader *reader, int column)
{
    return string_set_keep(&reader->import->texts, cell_text(&reader->table, reader->table.places[column]));
}

static struct agent read_agent(struct set_reader *reader)
{
    struct table *table = &reader->table;
    struct agent agent = {.node = column_u32(table, NODE), .name = keep_text(reader, NAME)};
    agent.logical_node =
        table->places[LOGICAL_NODE] == NO_CELL ? agent.node : column_u32(table, LOGICAL_NODE);
    bool is_cpu = strcasecmp(cell_text(table, table->places[TYPE]), "CPU") == 0;
    agent.device = (struct meta_device){
        .is_cpu = is_cpu,
        .compute_units = column_u32(table, is_cpu ? CORES : UNITS),
        .lanes_per_unit = column_u32(table, LANES),
        .wave_size = column_u32(table, WAVE),
        .max_clock_mhz = column_u32(table, is_cpu ? CPU_CLOCK : GPU_CLOCK),
        .backend = is_cpu ? "cpu" : "rocm",
        .name = keep_text(reader, PRODUCT),
        .vendor = keep_text(reader, VENDOR),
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
    AUTO_FREE char *name = heap_format("%s", agent->name);
    char *colon = strrchr(name, ':');
    struct meta_device device = agent->device;
    uint64_t index = index_in_type;
    if (colon && text_to_u64(colon + 1, &index) && index < UINT32_MAX) {
        *colon = '\0';
        device.backend = name;
    }
    device.index = (uint32_t)index;
    device.name = device.name[0] ? device.name : name;
    uint32_t id = import_device(reader->import, reader->set->host, &device);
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
    struct table *table = &reader->table;
    /* Any other row would shift the numbers of the GPUs. Files that were joined list each agent again. */
    while (table_next(table))
        if (column_require(table, NODE) && column_require(table, TYPE) &&
            map_add(&nodes, column_u32(table, NODE)))
            *VECTOR_PUSH(&agents) = read_agent(reader);
    map_free(&nodes);
    VECTOR_EACH(agent, &agents) {
        uint32_t index_in_type = 0;
        VECTOR_EACH(other, &agents)
            index_in_type +=
                other->device.is_cpu == agent->device.is_cpu && other->logical_node < agent->logical_node;
        add_agent(reader, agent, index_in_type);
    }
    /* With --agent-index absolute, "Agent 2" is a node. */
    VECTOR_EACH(agent, &agents)
        add_key(reader, key_of(OF_LOGICAL_NODES, agent->node), agent->device.id);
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
