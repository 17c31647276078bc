#include "load/models/model_config.hpp"

#include "io/json_parser.hpp"
#include "load/families/family.hpp"

namespace mechgraph {

Architecture read_architecture(const Path& config_json) {
  const Json json = read_json(config_json);
  return architecture_of({json, config_json.string()});
}

}  // namespace mechgraph
