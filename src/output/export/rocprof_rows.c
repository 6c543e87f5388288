/* The columns are those of rocprofiler-sdk 1.0. */
#include "output/export/rocprof_rows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/containers/heap.h"
#include "format/record/builder.h"
#include "output/report/long_form.h"

#define VALUE_DECIMALS 6

static const char counter_columns[] =
    "Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size Kernel_Id Kernel_Name "
    "Workgroup_Size LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count Counter_Name "
    "Counter_Value Start_Timestamp End_Timestamp";

static const char trace_columns[] =
    "Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name Correlation_Id "
    "Start_Timestamp End_Timestamp LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count "
    "Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y Grid_Size_Z";

static const char agent_columns[] =
    "Node_Id Logical_Node_Id Agent_Type Cpu_Cores_Count Simd_Count Cpu_Core_Id_Base Simd_Id_Base "
    "Max_Waves_Per_Simd Lds_Size_In_Kb Gds_Size_In_Kb Num_Gws Wave_Front_Size Num_Xcc Cu_Count "
    "Array_Count Num_Shader_Banks Simd_Arrays_Per_Engine Cu_Per_Simd_Array Simd_Per_Cu "
    "Max_Slots_Scratch_Cu Gfx_Target_Version Vendor_Id Device_Id Location_Id Domain Drm_Render_Minor "
    "Num_Sdma_Engines Num_Sdma_Xgmi_Engines Num_Sdma_Queues_Per_Engine Num_Cp_Queues "
    "Max_Engine_Clk_Ccompute Max_Engine_Clk_Fcompute Sdma_Fw_Version Fw_Version Capability Cu_Per_Engine "
    "Max_Waves_Per_Cu Family_Id Workgroup_Max_Size Grid_Max_Size Local_Mem_Size Hive_Id Gpu_Id "
    "Workgroup_Max_Dim_X Workgroup_Max_Dim_Y Workgroup_Max_Dim_Z Grid_Max_Dim_X Grid_Max_Dim_Y "
    "Grid_Max_Dim_Z Name Vendor_Name Product_Name Model_Name";

static void put_header(FILE *stream, const char *columns)
{
    for (size_t length; (length = strcspn(columns, " ")); columns += length + (columns[length] != '\0'))
        fprintf(stream, "\"%.*s\"%c", (int)length, columns, columns[length] ? ',' : '\n');
}

void rocprof_put_headers(FILE *counters, FILE *trace, FILE *agents)
{
    put_header(counters, counter_columns);
    put_header(trace, trace_columns);
    put_header(agents, agent_columns);
}

/* Each of these ends its cell with `end`. */
static void put_text(FILE *stream, const char *text, char end)
{
    fputs_unlocked(text, stream);
    putc_unlocked(end, stream);
}

static void put_number(FILE *stream, uint64_t number, char end)
{
    char text[NUMBER_SIZE];
    put_short(stream, number_text(text, number, 0));
    putc_unlocked(end, stream);
}

static void put_agent_and_queue(FILE *stream, const struct rocprof_kernel *kernel)
{
    put_short(stream, "\"Agent ");
    put_number(stream, kernel->agent, '"');
    putc_unlocked(',', stream);
    put_number(stream, kernel->dispatch->queue, ',');
}

static void put_times(FILE *stream, const struct rocprof_kernel *kernel, char end)
{
    if (dispatch_is_untimed(kernel->dispatch)) {
        put_text(stream, ",", end);
        return;
    }
    put_number(stream, kernel->start_ns, ',');
    put_number(stream, kernel->start_ns + kernel->dispatch->duration_ns, end);
}

static void put_resources(FILE *stream, const uint64_t *details)
{
    for (int detail = DETAIL_LOCAL_BYTES; detail <= DETAIL_SCALAR_REGISTERS; detail++)
        put_number(stream, details[detail], ',');
}

static uint64_t correlation_of(const struct rocprof_kernel *kernel)
{
    uint64_t own = kernel->dispatch->details[DETAIL_CORRELATION];
    return own ? own : kernel->dispatch_id;
}

static uint64_t volume_of(const uint64_t *sizes)
{
    return sizes[0] * max_u64(sizes[1], 1) * max_u64(sizes[2], 1);
}

void rocprof_put_counter(FILE *stream, const struct rocprof_kernel *kernel,
                         const struct rocprof_counter *counter, uint64_t count)
{
    const uint64_t *details = kernel->dispatch->details;
    put_number(stream, correlation_of(kernel), ',');
    put_number(stream, kernel->dispatch_id, ',');
    put_agent_and_queue(stream, kernel);
    put_number(stream, kernel->pid, ',');
    put_number(stream, kernel->dispatch->owner_tid, ',');
    put_number(stream, volume_of(details + DETAIL_GRID_X), ',');
    put_number(stream, kernel->kernel_id, ',');
    put_text(stream, kernel->name, ',');
    put_number(stream, volume_of(details + DETAIL_WORKGROUP_X), ',');
    put_resources(stream, details);
    put_text(stream, counter->name, ',');
    char value[NUMBER_SIZE];
    put_short(stream, number_text(value, count, counter->decimals));
    put_text(stream, &".000000"[counter->decimals ? min_u64(counter->decimals, VALUE_DECIMALS) + 1 : 0], ',');
    put_times(stream, kernel, '\n');
}

void rocprof_put_trace(FILE *stream, const struct rocprof_kernel *kernel)
{
    const uint64_t *details = kernel->dispatch->details;
    put_text(stream, "\"KERNEL_DISPATCH\"", ',');
    put_agent_and_queue(stream, kernel);
    put_number(stream, details[DETAIL_STREAM], ',');
    put_number(stream, kernel->dispatch->owner_tid, ',');
    put_number(stream, kernel->dispatch_id, ',');
    put_number(stream, kernel->kernel_id, ',');
    put_text(stream, kernel->name, ',');
    put_number(stream, correlation_of(kernel), ',');
    put_times(stream, kernel, ',');
    put_resources(stream, details);
    for (int detail = DETAIL_WORKGROUP_X; detail <= DETAIL_WORKGROUP_Z; detail++)
        put_number(stream, details[detail], ',');
    for (int detail = DETAIL_GRID_X; detail <= DETAIL_GRID_Z; detail++)
        put_number(stream, details[detail], detail == DETAIL_GRID_Z ? '\n' : ',');
}

static char *number_cell(uint64_t number, bool zero_is_known)
{
    return heap_format(number || zero_is_known ? "%" PRIu64 : "%.0" PRIu64, number);
}

char *rocprof_agent_row(uint32_t agent, const char *key, const struct meta_device *device)
{
    static const struct meta_device unknown = {.name = "", .vendor = ""};
    device = device ? device : &unknown;
    bool cpu = device->is_cpu;
    uint64_t lanes = cpu ? 0 : device->lanes_per_unit;
    struct {
        const char *column;
        char *text;
    } cells[] = {
        {"Node_Id", number_cell(agent, true)},
        {"Logical_Node_Id", number_cell(agent, true)},
        {"Agent_Type", csv_cell(cpu ? "CPU" : "GPU", true)},
        {"Cpu_Cores_Count", number_cell(cpu ? device->compute_units : 0, !cpu)},
        /* Where a runtime does not say, a compute unit has at least one. */
        {"Simd_Count", number_cell(cpu ? 0 : device->compute_units * max_u64(lanes, 1), cpu)},
        {"Max_Waves_Per_Simd", number_cell(0, cpu)},
        {"Wave_Front_Size", number_cell(device->wave_size, cpu)},
        {"Cu_Count", number_cell(device->compute_units, false)},
        {"Simd_Per_Cu", number_cell(lanes, cpu)},
        {cpu ? "Max_Engine_Clk_Ccompute" : "Max_Engine_Clk_Fcompute",
         number_cell(device->max_clock_mhz, false)},
        {"Name", csv_cell(key, true)},
        {"Vendor_Name", csv_cell(device->vendor, true)},
        {"Product_Name", csv_cell(device->name, true)},
    };
    char *row = NULL;
    size_t next = 0;
    for (const char *column = agent_columns; *column; column += strspn(column, " ")) {
        bool is_known = next < ARRAY_SIZE(cells) && text_starts_with(column, cells[next].column);
        heap_append(&row, ",", is_known ? cells[next++].text : "");
        column += strcspn(column, " ");
    }
    for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
        free(cells[i].text);
    return row;
}
