#include "engine/spec/model_settings.hpp"

namespace mechgraph {

Options ModelSettings::options() {
  return {
      source_option("model.name", name, "a hub id or a folder; by default the dictionary's model, else GPT-2 small"),
      text_option("model.revision", revision, "its branch, tag or commit")};
}

}  // namespace mechgraph
