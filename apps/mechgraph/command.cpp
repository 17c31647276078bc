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

Options destination_options(Destination& destination) {
  return {required(path_option("out", destination.folder, "the folder to write")),
          flag_option("force", destination.force, "replace results there that came from other inputs")};
}

std::string percentage(const Json& share) {
  return share.is_number() ? fmt::format("{:.1f}%", 100 * share.get<double>()) : "undefined";
}

std::string figure(const Json& number, int decimals) {
  return number.is_number() ? fmt::format("{:.{}f}", number.get<double>(), decimals) : "unknown";
}

}  // namespace mechgraph
