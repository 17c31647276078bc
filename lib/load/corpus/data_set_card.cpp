#include "load/corpus/data_set_card.hpp"

#include <yaml-cpp/yaml.h>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

std::vector<std::string> patterns_of(const YAML::Node& node) {
  return node.IsSequence() ? node.as<std::vector<std::string>>() : std::vector{node.as<std::string>()};
}

Subset subset_of(const YAML::Node& config) {
  Subset subset{config["config_name"].as<std::string>("default"), config["default"].as<bool>(false),
                config["data_dir"].as<std::string>("")};
  const YAML::Node files = config["data_files"];
  if (!files) return subset;
  if (files.IsMap()) {
    for (const auto& split : files) subset.splits[split.first.as<std::string>()] = patterns_of(split.second);
  } else if (files.IsSequence() && files.size() > 0 && files[0].IsMap()) {
    for (const YAML::Node& split : files) subset.splits[split["split"].as<std::string>()] = patterns_of(split["path"]);
  } else {
    subset.splits["train"] = patterns_of(files);
  }
  return subset;
}

}  // namespace

std::vector<Subset> read_subsets(const Path& card) try {
  const std::string text = read_text_file(card);
  const std::string_view content = trim(text);
  const std::size_t end = content.find("\n---");
  if (!content.starts_with("---") || end == std::string_view::npos) return {};
  const YAML::Node metadata = YAML::Load(std::string(content.substr(0, end)));
  std::vector<Subset> subsets;
  if (!metadata.IsMap()) return subsets;
  for (const YAML::Node& config : metadata["configs"]) subsets.push_back(subset_of(config));
  return subsets;
} catch (const YAML::Exception& error) {
  bad_input(
      "{}: the YAML at its top is malformed ({}). Name the files with a pattern, as in "
      "hf://datasets/OWNER/NAME/data/train-*",
      card.string(), escape_invalid_bytes(error.what()));
}

}  // namespace mechgraph
