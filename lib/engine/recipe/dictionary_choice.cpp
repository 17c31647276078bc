#include "engine/recipe/dictionary_choice.hpp"

namespace mechgraph {

Options DictionaryChoice::options() {
  Option name =
      texts_option("sae.name", names,
                   "the dictionaries: a set's folder, or folders, hub ids or releases; by default those of --run");
  name.place = Option::Place::path_or_hub_id;
  return join({{paths_option("run", runs, "the dictionaries' run or set of runs, which gives names and families")},
               replaced(common.options(),
                        {name, texts_option("sae.subfolder", subfolders,
                                            "their folders within that, or ids in the release; it may have a *")}),
               {flag_option("sae.check", check, "false goes on when the dictionary fails the health check")}});
}

DictionaryChoice DictionaryChoice::anchored() const {
  DictionaryChoice copy = *this;
  for (std::string& name : copy.names) name = mechgraph::anchored(name, Option::Place::path_or_hub_id);
  return copy;
}

}  // namespace mechgraph
