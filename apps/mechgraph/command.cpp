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
  return {".", 0, {{whole.name, whole.arguments, false}}};
}

Result LocalCommand::run(const Job& job) {
  Result result;
  job.comm.on_root([&] { result = run_alone(job.operands); });
  return result;
}

Options destination_options(Destination& destination) {
  return {required(path_option("out", destination.folder, "the folder to write")),
          flag_option("force", destination.force, "replace results there that came from other inputs")};
}

}  // namespace mechgraph
