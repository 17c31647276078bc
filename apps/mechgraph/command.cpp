#include "command.hpp"

namespace mechgraph {

void Job::use_threads(const ComputeSettings& settings) const {
  set_threads(static_cast<int>(settings.threads.value_or(session->core_share())));
  keep_freed_memory();
}

Device Job::use_device(const ComputeSettings& settings) const {
  use_threads(settings);
  return comm.agreed([&] { return choose_device(settings, session->local_rank()); });
}

Submission Command::plan(const Job& /*job*/, const Site& /*site*/, const BatchJob& whole) {
  return {{"."}, 0, {{whole.name, whole.arguments, false}}};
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

Option config_option(Destination& destination) {
  return path_option("config", destination.config, "");
}

Options destination_options(Destination& destination, const std::string& help) {
  return {required(path_option("out", destination.folder, help)), force_option(destination),
          config_option(destination)};
}

}  // namespace mechgraph
