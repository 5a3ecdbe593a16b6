// What a worker and its client say to each other: Start and Ready, and then RuntimeCommands and
// RuntimeReplies. A reply with no id brings only the file notes of calls that are taking long.
#pragma once

#include "core/runtime_values.h"
#include "ipc/wire.h"

namespace tfreplay::ipc {

// The descriptors that a worker starts with, besides the standard three.
constexpr int kWorkerSocket = 3;
constexpr int kScratchLease = 4;  // If it is confined; see ScratchFolder::lease.
constexpr int kTapSocket = 5;     // If it `watches`.
constexpr int kBulkLane = 6;      // For the messages to it, after its Start.

// With one of these as its argument, a worker loads that model runtime and not TensorFlow.
constexpr const char* kOnnxRuntimeFlag = "--onnx-runtime";
constexpr const char* kLiteRtFlag = "--litert";

struct Confinement {
  std::string scratch;
  std::string working_directory;          // What the graphs' relative paths start from.
  std::vector<std::string> readable;      // Real files and folders that graphs may read.
  std::vector<std::string> installation;  // Where TensorFlow may load more of itself from.
  bool has_network = false;
};

struct Start {
  std::string library;
  std::string python_library;  // Loaded first, if TensorFlow needs it.
  std::optional<Confinement> confinement;
  std::vector<std::string> op_libraries;
  bool takes_supplies = false;    // Whether calls may come with a Supply.
  bool observes_kernels = false;  // Whether calls may ask for their kernels' times.
  bool watches = false;           // Whether it has a kTapSocket.
  bool notes_xla_clusters = false;
  bool lists_kernels = false;
  std::vector<std::string> plugins;  // Those that `import tensorflow` would load.
};

struct Ready {
  std::string error;  // Why TensorFlow did not load. The worker then exits.
  RuntimeInfo info;
};

void Fields(Is<Confinement> auto& m, auto& visit) {
  visit(m.scratch, m.working_directory, m.readable, m.installation, m.has_network);
}
void Fields(Is<Start> auto& m, auto& visit) {
  visit(m.library, m.python_library, m.confinement, m.op_libraries, m.takes_supplies,
        m.observes_kernels, m.watches, m.notes_xla_clusters, m.lists_kernels, m.plugins);
}
void Fields(Is<RuntimeInfo> auto& m, auto& visit) {
  visit(m.version, m.op_list, m.place, m.known_layout, m.has_onednn_switch, m.has_eager,
        m.takes_supplies, m.landlock, m.seccomp, m.kernel_list, m.device_plugin, m.physical_gpus);
}
void Fields(Is<Ready> auto& m, auto& visit) { visit(m.error, m.info); }
void Fields(Is<Supply> auto& m, auto& visit) {
  visit(m.values, m.gives_draws, m.gives_seeded_draws, m.gives_iterators, m.gives_queues,
        m.is_unfinished, m.is_invocation, m.gives_reductions, m.gives_loop_turns,
        m.gives_collectives);
}
void Fields(Is<SupplyUse::Taken> auto& m, auto& visit) { visit(m.value, m.inputs); }
void Fields(Is<SupplyUse::Op> auto& m, auto& visit) { visit(m.node, m.op); }
void Fields(Is<SupplyUse> auto& m, auto& visit) {
  visit(m.taken, m.unsupplied, m.guessed, m.unrecorded_write, m.unmet_input);
}
void Fields(Is<ReleaseHandles> auto& m, auto& visit) { visit(m.session, m.handles); }
void Fields(Is<Burst> auto& m, auto& visit) {
  visit(m.most_runs, m.longest_ns, m.threads, m.keeps_outputs);
}
void Fields(Is<ModelLoad> auto& m, auto& visit) {
  visit(m.path, m.threads, m.optimization, m.optimized_copy, m.kernels, m.options_key,
        m.state_marks);
}
void Fields(Is<ModelUse> auto& m, auto& visit) { visit(m.is_delegated, m.started_threads); }
void Fields(Is<RuntimeCall> auto& m, auto& visit) {
  visit(m.id, m.in_order, m.request, m.supply, m.times_kernels, m.burst, m.is_watched,
        m.kernel_order, m.ordered_nodes, m.racing_fetches, m.model);
}
void Fields(Is<MeterMemory> auto& m, auto& visit) { visit(m.action); }
void Fields(Is<DeleteSession> auto& m, auto& visit) { visit(m.session); }
void Fields(Is<ChangeDirectory> auto& m, auto& visit) { visit(m.path); }
void Fields(Is<FileNote> auto& m, auto& visit) { visit(m.kind, m.path, m.modified_ns, m.asked); }
void Fields(Is<RuntimeReply> auto& m, auto& visit) {
  visit(m.id, m.duration_ns, m.response, m.file_notes, m.supply_use, m.start_ns, m.run_ns,
        m.peak_bytes, m.ran_xla_cluster, m.before_call, m.after_call, m.model_use);
}

}  // namespace tfreplay::ipc
