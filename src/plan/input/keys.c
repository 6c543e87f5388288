#include "plan/input/keys.h"

#include "base/util.h"

static const struct {
    const char *name;
    int meaning;
} others[] = {
    {"jobs", KEY_JOBS},
    {"output_file", KEY_OUTPUT_FILE},
    {"output_format", KEY_OUTPUT_FORMAT},
    {"$schema", KEY_COMMENT},
    {"$comment", KEY_COMMENT},
    {"_comment", KEY_COMMENT},
    {"comment", KEY_COMMENT},
    {"//", KEY_COMMENT},
};

/* rocprofv3's schema and its command-line options, which it takes as keys too; and the first rocprof's gpu,
 * kernel and range. */
static const char *const unused[] = {
    /* clang-format off */
    "advanced_thread_trace", "agent_index", "att", "att_activity", "att_buffer_size",
    "att_consecutive_kernels", "att_gpu_index", "att_library_path", "att_no_detail", "att_no_intercept",
    "att_perfcounter_ctrl", "att_perfcounter_target_only", "att_perfcounters", "att_resource_mode",
    "att_serialize_all", "att_shader_engine_mask", "att_simd_select", "att_target_cu", "attach",
    "attach_children", "attach_duration_msec", "attach_sync_output", "benchmark_mode", "collection_period",
    "collection_period_unit", "disable_signal_handlers", "doctor", "echo", "extra_counters", "gpu",
    "group_by_queue", "hip_compiler_trace", "hip_event_trace", "hip_graph_trace", "hip_runtime_trace",
    "hip_trace", "hipfile_trace", "hsa_amd_trace", "hsa_core_trace", "hsa_finalize_trace",
    "hsa_finalizer_trace", "hsa_image_trace", "hsa_trace", "kernel", "kernel_rename",
    "kernel_replay_beta_enabled", "kernel_trace", "kfd_dropped_events_trace", "kfd_page_mapping_trace",
    "kfd_page_migration_trace", "kfd_queue_trace", "kfd_trace", "kokkos_trace", "list_avail", "list_metrics",
    "log_level", "mangled_kernels", "marker_trace", "memory_allocation_trace", "memory_copy_trace",
    "minimum_output_data", "mpi_world_rank_variable", "mpi_world_size_variable", "ompt_trace",
    "output_config", "pc_sampling_beta_enabled", "pc_sampling_interval", "pc_sampling_method",
    "pc_sampling_unit", "perfetto_backend", "perfetto_buffer_fill_policy", "perfetto_buffer_size",
    "perfetto_shmem_size_hint", "pid", "preload", "process_sync", "profile_mpi_ranks", "range", "rccl_trace",
    "readlink", "realpath", "replay_mode", "rocdecode_trace", "rocjpeg_trace", "rocm_root", "rocshmem_trace",
    "runtime_trace", "scratch_memory_trace", "sdk_soversion", "sdk_version", "selected_regions",
    "selected_regions_ref_count", "spm", "spm_beta_enabled", "spm_sample_interval",
    "spm_sample_interval_unit", "stats", "summary", "summary_groups", "summary_output_file",
    "summary_per_domain", "summary_units", "suppress_marker_preload", "sys_trace", "truncate_kernels",
    "version",
    /* clang-format on */
};

bool key_is(const char *name, const char *key)
{
    while (*name && (*name == '-' ? '_' : *name) == (*key == '-' ? '_' : *key)) {
        name++;
        key++;
    }
    return !*name && !*key;
}

/* The option's name, and then its other keys. Returns NULL after the last. */
static const char *option_key(int id, size_t index)
{
    const struct option_spec *option = &plan_options[id];
    return !index ? option->name : index <= ARRAY_SIZE(option->keys) ? option->keys[index - 1] : NULL;
}

int key_find(const char *name)
{
    for (int i = 0; i < OPTION_COUNT; i++)
        for (size_t j = 0; option_key(i, j); j++)
            if (key_is(name, option_key(i, j)))
                return i;
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        if (key_is(name, others[i].name))
            return others[i].meaning;
    for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
        if (key_is(name, unused[i]))
            return KEY_UNUSED;
    return KEY_UNKNOWN;
}

struct suggestion key_suggest(const char *name)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        if (others[i].meaning != KEY_COMMENT)
            suggest_offer(&suggestion, others[i].name);
    for (int i = 0; i < OPTION_COUNT; i++)
        for (size_t j = 0; option_key(i, j); j++)
            suggest_offer(&suggestion, option_key(i, j));
    for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
        suggest_offer(&suggestion, unused[i]);
    return suggestion;
}
