#pragma once

#include "engine/recipe/config.hpp"

namespace mechgraph {

struct DictionarySettings {
  std::string name;
  std::string subfolder;
  std::string revision;
  InputSettings input;
  std::optional<double> scale;

  Options options();
  /// The options that change the codes.
  Options input_options();
};

}  // namespace mechgraph
