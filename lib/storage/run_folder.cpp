#include "storage/run_folder.hpp"

#include "base/json.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {

std::vector<std::string> RunFolder::made_from_activations() const {
  std::vector<std::string> names = made_from_maps();
  names.insert(names.end(), {maps(), logits(), profiles(), graphs()});
  return names;
}

std::string RunFolder::summary_format() const {
  if (!std::filesystem::exists(summary())) return "";
  const Json json = read_json(summary());
  return JsonFields(json, summary().string()).get<std::string>("format", "unknown");
}

}  // namespace mechgraph
