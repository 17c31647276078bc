#include "io/newer_options.hpp"

namespace mechgraph {

Options without_old_values(Options options, std::span<const NewerOption> newer_options) {
  for (const NewerOption& newer : newer_options) {
    std::erase_if(options, [&](const Option& option) {
      return option.name == newer.name && option.values().front() == newer.old_value;
    });
  }
  return options;
}

}  // namespace mechgraph
