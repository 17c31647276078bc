#pragma once

#include <string>

#include "base/options.hpp"

namespace mechgraph {

inline constexpr std::string_view default_model = "openai-community/gpt2";

struct ModelSettings {
  std::string name;
  std::string revision;

  Options options();
};

}  // namespace mechgraph
