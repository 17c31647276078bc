#include "engine/recipe/dictionary_settings.hpp"

namespace mechgraph {

Options DictionarySettings::input_options() {
  return join(
      {input.options(),
       {number_option("sae.scale", scale, 1e-9, 1e9, "auto", "the factor on the inputs that it was trained with")}});
}

Options DictionarySettings::options() {
  return join({{source_option("sae.name", name, "the dictionary: a folder, a hub id, or a release of SAELens's"),
                text_option("sae.subfolder", subfolder, "its folder within that, or its id in the release"),
                text_option("sae.revision", revision, "its branch, tag or commit")},
               input_options()});
}

}  // namespace mechgraph
