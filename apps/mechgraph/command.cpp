#include "command.hpp"

#include <set>

#include "base/progress.hpp"
#include "base/shown_path.hpp"
#include "engine/compute/accelerator.hpp"
#include "engine/self_check/self_check.hpp"

namespace mechgraph {
namespace {

/// Collective. How many ranks use this rank's GPU, this one included.
int ranks_sharing(const Communicator& comm, const Device& device) {
  const std::size_t mine = std::hash<std::string>()(comm.agreed([&] { return accelerator_identity(device); }));
  return static_cast<int>(std::ranges::count(comm.all_gather_value(mine), mine));
}

}  // namespace

void Result::add_report(const Path& page) {
  json["report"] = page;
  document.facts({{"report", shown_path(page)}});
}

void Job::use_threads(const ComputeSettings& settings) const {
  set_threads(static_cast<int>(settings.threads.value_or(session->core_share())));
  keep_freed_memory();
}

Device Job::use_device(const ComputeSettings& settings) const {
  use_threads(settings);
  Device device = comm.agreed([&] { return choose_device(settings, session->local_rank()); });
  const bool is_accelerator = device.traits().is_accelerator;
  // The ranks must cut their work alike.
  if (comm.any(is_accelerator) && comm.any(!is_accelerator))
    throw AgreedError("some ranks have a GPU and others have none. Give every rank one, or pass --device cpu");
  const int sharers = is_accelerator ? ranks_sharing(comm, device) : session->local_ranks();
  device.budget = comm.agreed([&] { return budget_of(device, settings, sharers); });
  device.budget.bytes = comm.min(device.budget.bytes);
  // Each device and precision is checked once, although a sweep asks for each of its tasks.
  static std::set<std::pair<std::string, Precision>> checked;
  if (!is_accelerator || !comm.any(!checked.contains({device.torch_name, device.precision}))) return device;
  const Stopwatch stopwatch;
  comm.agree([&] { require_agreement_with_cpu(device); });
  checked.emplace(device.torch_name, device.precision);
  note(fmt::format("device: {} agrees with the CPU (checked in {:.1f} s)", device.torch_name, stopwatch.seconds()));
  return device;
}

Hardware Job::hardware() const {
  const Index ranks = session->local_ranks();
  return {.nodes = ceil_div(comm.size(), ranks), .ranks = ranks, .cores = ranks * session->core_share()};
}

PlannedJob Command::plan(const Job& /*job*/, const Platform& /*platform*/, const BatchJob& whole) {
  return {{{"."}, {{whole.name, whole.arguments, false}}}};
}

Result LocalCommand::run(const Job& job) {
  Result result;
  job.comm.on_root([&] { result = run_alone(job.operands); });
  return result;
}

Option force_option(Destination& destination) {
  return flag_option("force", destination.force,
                     "replace results of other inputs, and files of yours that are in the way");
}

Options hidden_options(Destination& destination) {
  return {path_option("config", destination.config, ""), paths_option("named-inputs", destination.inputs, "")};
}

Options destination_options(Destination& destination, const std::string& help) {
  return join({{required(path_option("out", destination.folder, help)), force_option(destination)},
               hidden_options(destination)});
}

}  // namespace mechgraph
