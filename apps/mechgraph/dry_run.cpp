#include "dry_run.hpp"

#include "base/stated_memory.hpp"
#include "base/strings.hpp"
#include "call.hpp"
#include "engine/compute/accelerator.hpp"
#include "load/hub/repository.hpp"
#include "precision_choice.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

/// Results record the hashes of their inputs. Only a job that starts from some will compare those with its own.
bool starts_from_results(const Call& call) {
  std::vector<std::string> paths = call.operands;
  for (const Option& option : call.command->options()) {
    for (const char* name : {"out", "activations", "run", "given", "study.circuits"}) {
      if (option.name == name) std::ranges::copy(option.values(), std::back_inserter(paths));
    }
  }
  return std::ranges::any_of(paths, [](const std::string& path) {
    std::error_code absent;
    return fs::exists(path, absent) && !fs::is_empty(path, absent);
  });
}

void add_absent_files(JobCost& cost) {
  std::vector<Path> lacking;
  for (const auto& [place, file] : absent_files()) {
    if (file.remote) cost.download_bytes += file.remote->size;
    if (!file.remote) lacking.push_back(place);
  }
  if (lacking.empty()) return;
  cost.add_warning(fmt::format("the job cannot start without {}{}, which it cannot download either",
                               lacking.front().string(),
                               lacking.size() > 1 ? fmt::format(" and {} more files", lacking.size() - 1) : ""));
}

void add_free_disk(JobCost& cost, const Path& out) {
  if (cost.disk_bytes == 0) return;
  const Path folder = nearest_folder(out);
  const auto free = static_cast<Index>(fs::space(folder).available);
  cost.free_bytes = free;
  if (cost.peak_disk_bytes() > free)
    cost.add_warning(fmt::format("{} has too little room for the results", folder.string()));
}

}  // namespace

Options DryRunSettings::options() {
  return {flag_option("dry-run", is_on, "only check the job, and tell its FLOPs, memory, disk and time"),
          integer_option("dry-run.nodes", nodes, 1, 100'000, "auto", "the nodes to plan for"),
          integer_option("dry-run.ranks", ranks, 1, 4096, "auto", "the ranks on each; with GPUs, each has its own"),
          size_option("dry-run.gpu-memory", gpu_memory, "plan for GPUs of this size, such as 80GB"),
          size_option("dry-run.node-memory", node_memory, "the host's memory that the job has on each node"),
          number_option("dry-run.tflops", tflops, 1e-6, 1e6, "auto", "the TFLOP/s that one rank sustains")};
}

void DryRunSettings::check() const {
  if (!is_on && (nodes || ranks || gpu_memory || node_memory || tflops))
    bad_input("the options dry-run.* describe a machine to plan for. Add --dry-run, or leave them out");
}

Hardware DryRunSettings::applied_to(Hardware hardware) const {
  hardware.nodes = nodes.value_or(hardware.nodes);
  hardware.ranks = ranks.value_or(hardware.ranks);
  if (gpu_memory) hardware.gpu_memory = gpu_memory;
  if (node_memory) hardware.node_memory = node_memory;
  if (tflops) hardware.tflops = tflops;
  return hardware;
}

PlannedJob plan_call(const Call& call, const Job& job, Platform platform) {
  if (call.dry_run.is_on) treat_large_files(starts_from_results(call) ? LargeFiles::compared : LargeFiles::skimmed);
  platform.for_models = call.dry_run.applied_to(platform.for_models);
  platform.for_analysis = call.dry_run.applied_to(platform.for_analysis);
  assume_precision(*call.command, platform.for_models);
  PlannedJob planned = call.command->plan({Communicator::self(), job.session, call.operands}, platform,
                                          {replace_all(call.name, " ", "-"), call.arguments});
  for (BatchJob& each : planned.jobs) each.resumes = call.command->resumes();
  JobCost& cost = planned.cost;
  if (cost.disk_bytes > 0) require_writable(planned.out.folder);
  add_absent_files(cost);
  add_free_disk(cost, planned.out.folder);
  if (cost.device_bytes > 0 && accelerator_count() == 0 && !is_built_with_cuda())
    cost.add_warning(why_no_accelerator());
  return planned;
}

Result describe_plan(const PlannedJob& planned) {
  Result result{.json = planned.cost, .document = planned.cost.document()};
  result.json.update(planned.details);
  return result;
}

Result dry_run(const Call& call, const Job& job) {
  Result result;
  job.comm.on_root([&] {
    const PlannedJob planned = plan_call(call, job, {job.hardware(), job.hardware()});
    if (planned.cost.disk_bytes > 0) FolderLock::require_free(planned.out.folder);
    result = describe_plan(planned);
  });
  return result;
}

}  // namespace mechgraph
