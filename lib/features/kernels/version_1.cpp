#include "features/kernels/version_1.hpp"

#include <algorithm>

namespace mechgraph {

Options fingerprinted(Options options) {
  for (const NewerOption& newer : newer_options) {
    std::erase_if(options, [&](const Option& option) {
      return option.name == newer.name && option.values().front() == newer.old_value;
    });
  }
  return options;
}

}  // namespace mechgraph
